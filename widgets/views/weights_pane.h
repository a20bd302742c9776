#pragma once

#include "widgets/views/view.h"

class QLabel;
class QStackedWidget;

namespace ql {

class ListView;
class MetricPicker;
class PlotPanel;

/// How the weights of B differ from those of A, both measured against one reference.
class WeightsPane : public View {
    Q_OBJECT

public:
    explicit WeightsPane(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;
    void showSelection() override;

private:
    struct Contents;

    void present(Contents contents);

    QStackedWidget* m_pages;
    MetricPicker* m_picker;
    QLabel* m_invitation;
    QLabel* m_totals;
    PlotPanel* m_difference;
    PlotPanel* m_scatter;
    PlotPanel* m_size;
    ListView* m_list;
    std::vector<TensorId> m_gaps;
};

} // namespace ql
