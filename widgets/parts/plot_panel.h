#pragma once

#include "widgets/models/view_state.h"
#include "widgets/plots/figure_view.h"

class QHBoxLayout;

namespace ql {

class ElidedLabel;

/// A figure with its title and its export menu. Cells and points that stand for tensors explain and select them.
class PlotPanel : public QWidget {
    Q_OBJECT

public:
    PlotPanel(const QString& name, ViewState& state, QWidget* parent = nullptr);

    void setFigure(Figure figure);
    [[nodiscard]] FigureView& view() const { return *m_view; }
    /// Puts a control into the title row.
    void addControl(QWidget* control);
    /// For the tooltips of a map of layers.
    void describeItemsWith(std::function<QString(size_t)> describe) { m_describeItem = std::move(describe); }

private:
    void exportAs(const QString& suffix);
    void showToolTip(const FigureHit& hit, QPoint globalPosition);

    ViewState& m_state;
    ElidedLabel* m_title;
    QHBoxLayout* m_titleRow = nullptr;
    QWidget* m_exportButton = nullptr;
    FigureView* m_view;
    std::function<QString(size_t)> m_describeItem;
};

} // namespace ql
