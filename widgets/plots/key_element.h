#pragma once

#include "widgets/plots/colors.h"

#include "widgets/plots/wrapping_element.h"

namespace ql {

/// The key of a figure: its series, its types and the cell states that occur. It wraps to the figure's width.
class KeyElement : public WrappingElement {
public:
    KeyElement(QCustomPlot* plot, const Figure& figure, const PlotTheme& theme);

    [[nodiscard]] int heightAt(int width) const override;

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
    [[nodiscard]] std::vector<QRect> placeItems(int width) const;

    PlotTheme m_theme;
    std::vector<Item> m_items;
};

} // namespace ql
