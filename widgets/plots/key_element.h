#pragma once

#include "widgets/plots/colors.h"

#include <qcustomplot.h>

namespace ql {

QCPScatterStyle markerOf(const Series& series, const PlotTheme& theme);

/// The key beneath a figure: its series, categories and the cell states that occur. It wraps to the figure's width.
class KeyElement : public QCPLayoutElement {
public:
    KeyElement(QCustomPlot* plot, const Figure& figure, const PlotTheme& theme);

    [[nodiscard]] QSize minimumOuterSizeHint() const override;
    [[nodiscard]] QSize maximumOuterSizeHint() const override {
        return {QWIDGETSIZE_MAX, minimumOuterSizeHint().height()};
    }

protected:
    void draw(QCPPainter* painter) override;

private:
    struct Item {
        QString name;
        std::function<void(QCPPainter&, const QRectF&)> paintSwatch;
    };

    void add(std::string_view name, std::function<void(QCPPainter&, const QRectF&)> paintSwatch);
    void addCells(const Figure& figure, const ColorScale& scale);
    void addSeries(const Series& series);
    [[nodiscard]] std::vector<QRect> placeItems() const;

    PlotTheme m_theme;
    std::vector<Item> m_items;
};

} // namespace ql
