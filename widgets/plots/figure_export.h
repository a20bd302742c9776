#pragma once

#include "engine/figures/figure.h"

#include <QImage>

#include <functional>

// Figures as files: on white, with title, model names and colour bar. These need a QApplication, but no display.
namespace ql {

enum class PlotFormat : uint8_t { Png, Svg, Pdf };
constexpr auto kPlotFormatNames = std::to_array<std::string_view>({"png", "svg", "pdf"});

std::optional<PlotFormat> plotFormatNamed(std::string_view name);

QImage figureImage(Figure figure);
/// Lays the figure out now, on the GUI thread. The result gives the file's bytes, and may be called on any thread while
/// the application lives: to paint and compress a PNG takes far longer.
std::function<std::string()> renderFigure(Figure figure, PlotFormat format);

} // namespace ql
