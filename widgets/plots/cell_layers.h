#pragma once

#include "widgets/plots/colors.h"

#include <qcustomplot.h>

namespace ql {

/// What is highlighted on a figure.
struct Highlight {
    std::optional<TensorId> tensor;
    std::optional<Rect> weight;

    bool operator==(const Highlight&) const = default;
};

/// Draws what QCustomPlot has no plottable for: a panel's grid of cells or its maps, and the highlight.
/// Its own colour map cannot tell a missing, exact or infinite cell from a value.
class PanelLayer : public QCPLayerable {
public:
    /// All arguments must outlive the layer.
    PanelLayer(QCPAxisRect* area, const Panel& panel, const std::optional<ColorMap>& colors, const PlotTheme& theme,
               const Highlight& highlight);

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
    /// With room for the frame around a selected cell.
    [[nodiscard]] QRect clipRect() const override { return m_area->outerRect().adjusted(-4, -4, 4, 4); }
    void draw(QCPPainter* painter) override;

private:
    /// Row r and column c are centred on the axes' r and c.
    [[nodiscard]] QRectF pixelsOf(const Rect& rect) const;
    [[nodiscard]] Rect visibleCells(const CellMap& map) const;
    [[nodiscard]] QRectF pixelsOfCell(size_t index) const;
    void drawDenseGrid(QPainter& painter, const ColorMap& colors) const;
    void drawCells(QPainter& painter, const ColorMap& colors) const;
    void drawGrid(QPainter& painter, const ColorMap& colors) const;
    void drawMap(QPainter& painter, const MapLayer& layer, const ColorMap& colors) const;
    void drawPointHighlight(QPainter& painter) const;

    QCPAxisRect* m_area;
    const Panel& m_panel;
    const std::optional<ColorMap>& m_colors;
    const PlotTheme& m_theme;
    const Highlight& m_highlight;
};

} // namespace ql
