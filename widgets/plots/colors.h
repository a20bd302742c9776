#pragma once

#include "engine/figures/figure.h"

#include <QColor>
#include <QPalette>

#include <array>

// Every colour has one meaning, in both themes: red is worse, green is better, blue is A and orange is B. The values
// are in resources/colors.json.
namespace ql {

/// The colours around the data.
struct PlotTheme {
    QColor background;
    QColor text;

    static PlotTheme of(const QPalette& palette) {
        return {palette.color(QPalette::Base), palette.color(QPalette::Text)};
    }
    /// That of the application.
    static PlotTheme current();
    /// Exports are always on white.
    static PlotTheme forExport() { return {Qt::white, QColor(0x20, 0x22, 0x26)}; }

    [[nodiscard]] bool isDark() const { return background.lightnessF() < 0.5F; }
    /// `share` of the way from the background to the text.
    [[nodiscard]] QColor faint(float share) const;
    [[nodiscard]] QColor ink(Ink ink) const;
};

/// Black or white, whichever reads better on `background`.
QColor readableOn(const QColor& background);
/// From dark for few bits to light for many, and grey for what is not quantized.
QColor colorOfType(const StorageType& type);

/// Turns the values of a scale into colours.
class ColorMap {
public:
    static constexpr size_t kLevels = 256;

    ColorMap(const ColorScale& scale, const PlotTheme& theme);

    /// Values beyond the range get the colour of its end.
    [[nodiscard]] QRgb operator()(double value) const;
    /// From the low end of the range to the high.
    [[nodiscard]] const std::array<QRgb, kLevels>& levels() const { return m_levels; }
    [[nodiscard]] const ColorScale& scale() const { return m_scale; }

private:
    ColorScale m_scale;
    double m_low;
    double m_levelsPerUnit;
    std::array<QRgb, kLevels> m_levels{};
    std::vector<QRgb> m_ofTypes;
};

} // namespace ql
