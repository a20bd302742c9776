#pragma once

#include "engine/figures/figure.h"

#include <QWidget>

class QLabel;

namespace ql {

class FigureCanvas;

/// What lies under the mouse.
struct FigureHit {
    size_t panel = 0;
    const GridCell* cell = nullptr;
    const Series* series = nullptr;
    size_t point = 0;
    /// On a map.
    std::optional<Rect> weight;

    [[nodiscard]] std::optional<TensorId> tensor() const;
    [[nodiscard]] std::optional<CandidateId> candidate() const;
};

/// Shows a figure in the window. The maps of a tensor zoom and pan, all panels together.
class FigureView : public QWidget {
    Q_OBJECT

public:
    explicit FigureView(QWidget* parent = nullptr);

    /// A map keeps its zoom until resetZoom().
    void setFigure(Figure figure);
    /// As it is shown, with its zoom.
    [[nodiscard]] const Figure& figure() const;
    void setHighlightedTensor(std::optional<TensorId> tensor);
    void setHighlightedWeight(std::optional<Rect> weight);

    [[nodiscard]] std::optional<FigureHit> hitAt(QPoint position) const;
    /// Where a panel's axes put (x, y).
    [[nodiscard]] QPoint positionOf(size_t panel, double x, double y) const;
    /// The widget that gets the mouse; it fills this one.
    [[nodiscard]] QWidget* surface() const;

    /// The weights in view, and the device pixels that they have.
    [[nodiscard]] Rect visibleWeights() const;
    [[nodiscard]] Extent mapPixels() const;
    void zoomTo(const Rect& weights);
    /// Below 1 zooms in.
    void zoomBy(double factor, std::optional<QPointF> around = std::nullopt);
    void resetZoom();

Q_SIGNALS:
    void clicked(const ql::FigureHit& hit);
    void doubleClicked(const ql::FigureHit& hit);
    /// On a map of layers: by a click, a drag, or a click on the label of a row or column. Ctrl and Shift add.
    void itemsChosen(const std::vector<size_t>& items, bool adds);
    void hovered(const std::optional<ql::FigureHit>& hit);
    void toolTipWanted(const ql::FigureHit& hit, QPoint globalPosition);
    /// The visible weights or the pixels for them have changed.
    void viewChanged();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Window {
        Range x;
        Range y;
    };

    [[nodiscard]] bool isMap() const;
    [[nodiscard]] QPointF coordinatesAt(size_t panel, QPointF position) const;
    [[nodiscard]] Window shownWindow() const { return m_zoom.value_or(m_whole); }
    void setWindow(Window window);
    void panByPixels(QPointF shift);
    void chooseItems(const QMouseEvent& event);
    bool handleMouse(const QMouseEvent& event);
    bool handleWheel(const QWheelEvent& event);
    void fitHeight();
    void redraw();

    FigureCanvas* m_canvas;
    QLabel* m_placeholder;
    Window m_whole;
    std::optional<Window> m_zoom;
    std::optional<QPointF> m_dragFrom;
    std::optional<QPointF> m_choosingFrom;
};

} // namespace ql
