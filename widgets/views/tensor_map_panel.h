#pragma once

#include "widgets/models/view_state.h"

#include <QWidget>

class QComboBox;

namespace ql {

class ElidedLabel;
class PlotPanel;
struct FigureHit;

/// The map of one tensor. The report's coarse map shows at once; what is in view is then read from disk, down to single
/// weights.
class TensorMapPanel : public QWidget {
    Q_OBJECT

public:
    /// `beside` goes to the right of the map, above the line that reads out what is under the mouse.
    TensorMapPanel(ViewState& state, QWidget* beside, QWidget* parent = nullptr);

    /// `record` is the selected tensor. The zoom stays unless forget() was called.
    void setRecord(TensorId tensor, RecordPtr record);
    void forget();
    /// Zooms in on one weight and marks it.
    void goToWeight(int64_t row, int64_t col);

Q_SIGNALS:
    /// What was read for the current view is on show.
    void zoomShown();

private:
    [[nodiscard]] TensorSubject subject() const { return {*m_report, *m_record, m_shown}; }
    [[nodiscard]] MapQuantity quantity() const;
    void offerQuantities();
    void draw();
    void readView();
    void explain(const std::optional<FigureHit>& hit);
    void probe(const Rect& weight);

    ViewState& m_state;
    PlotPanel* m_plot;
    QComboBox* m_quantity;
    QComboBox* m_pooling;
    ElidedLabel* m_readout;
    TensorId m_tensor{};
    ReportPtr m_report;
    RecordPtr m_record;
    std::vector<CandidateId> m_shown;
    std::optional<ZoomRequest> m_request;
    ZoomResult m_zoom;
    std::optional<Rect> m_marked;
    /// The weight that the readout is waiting for or showing.
    std::optional<Rect> m_probed;
};

} // namespace ql
