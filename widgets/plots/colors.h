#pragma once

#include "engine/figures/figure.h"

#include <QColor>
#include <QPalette>

#include <array>

namespace ql {

/// The colours around the data.
struct PlotTheme {
    QColor background;
    QColor text;

    static PlotTheme of(const QPalette& palette) {
        return {palette.color(QPalette::Base), palette.color(QPalette::Text)};
    }
    /// Exports are always on white.
    static PlotTheme forExport() { return {Qt::white, QColor(0x20, 0x22, 0x26)}; }

    /// `share` of the way from the background to the text.
    [[nodiscard]] QColor faint(float share) const;
    [[nodiscard]] QColor series(int index) const;
};

QColor failureColor();
/// Black or white, whichever reads better on `background`.
QColor readableOn(const QColor& background);

/// Turns values into the colours of resources/colors.json, which stay distinct with any common colour blindness.
class ColorMap {
public:
    static constexpr size_t kLevels = 256;

    explicit ColorMap(const ColorScale& scale);

    /// Values beyond the range get the colour of its end.
    [[nodiscard]] QRgb operator()(double value) const;
    /// From the low end of the range to the high.
    [[nodiscard]] const std::array<QRgb, kLevels>& levels() const { return m_levels; }
    [[nodiscard]] std::optional<int> decimals() const { return m_decimals; }
    [[nodiscard]] bool isSigned() const { return m_kind == ColorScale::Kind::Diverging; }
    [[nodiscard]] bool isCategorical() const { return m_kind == ColorScale::Kind::Categories; }

private:
    ColorScale::Kind m_kind;
    std::optional<int> m_decimals;
    int m_coloredCategories;
    bool m_isLog;
    double m_low;
    double m_levelsPerUnit;
    std::array<QRgb, kLevels> m_levels{};
};

} // namespace ql
