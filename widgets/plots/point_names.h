#pragma once

#include "widgets/plots/colors.h"

#include <qcustomplot.h>

namespace ql {

/// Writes the names of a panel's points beside them. None covers another, or a point; one that finds no room is
/// left to the tooltip.
class PointNames : public QCPLayerable {
public:
    /// All arguments must outlive the layer.
    PointNames(QCPAxisRect* area, const Panel& panel, const PlotTheme& theme)
        : QCPLayerable(area->parentPlot()), m_area(area), m_panel(panel), m_theme(theme) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(true); }
    [[nodiscard]] QRect clipRect() const override { return m_area->rect(); }
    void draw(QCPPainter* painter) override;

private:
    /// The pixels that the marker of a point covers.
    [[nodiscard]] QRectF markerOf(const Series& series, size_t point) const;
    /// The points of `series` that lie within `marker`.
    [[nodiscard]] std::vector<size_t> pileAt(const Series& series, const QRectF& marker) const;

    QCPAxisRect* m_area;
    const Panel& m_panel;
    const PlotTheme& m_theme;
};

} // namespace ql
