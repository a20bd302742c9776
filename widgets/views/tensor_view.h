#pragma once

#include "widgets/views/view.h"

#include <array>

class QCheckBox;
class QLabel;
class QStackedWidget;

namespace ql {

class ElidedLabel;
class ListView;
class PlotPanel;
class TensorMapPanel;

/// The selected tensor: its map, its largest errors, its histograms and its profiles.
class TensorView : public View {
    Q_OBJECT

public:
    explicit TensorView(ViewState& state, QWidget* parent = nullptr);

Q_SIGNALS:
    /// The tensor is on show: from the report, or measured from every weight.
    void tensorShown(bool inFull);

protected:
    void refresh() override {}
    void forgetReport() override;
    void showSelection() override;

private:
    QWidget* makeLowerTabs();
    void forget();
    void showRecord();
    void showHeading();
    void showCharts();
    void listLargestErrors();

    QStackedWidget* m_pages;
    ElidedLabel* m_name;
    ElidedLabel* m_shape;
    std::array<QLabel*, 2> m_results;
    ElidedLabel* m_largestTitle;
    ListView* m_largest;
    QWidget* m_largestPane;
    TensorMapPanel* m_map;
    QCheckBox* m_logAxis;
    PlotPanel* m_values;
    PlotPanel* m_errors;
    PlotPanel* m_codes;
    PlotPanel* m_rows;
    PlotPanel* m_columns;
    PlotPanel* m_importance;

    std::optional<TensorId> m_tensor;
    RecordPtr m_record;
    bool m_isInFull = false;
    std::vector<CandidateId> m_shown;
    std::vector<std::string> m_labels;
    std::vector<WeightError> m_listed;
};

} // namespace ql
