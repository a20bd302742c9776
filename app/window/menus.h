#pragma once

#include "widgets/plots/figure_export.h"

#include <functional>

class QMainWindow;
class QTabWidget;

namespace ql {

class Session;

constexpr auto kPageOnFigures = "docs/good-figures.md";

/// File, Export, View and Help, with their shortcuts. `findLayer` leads to the filter of the layers.
void addMenus(QMainWindow& window, Session& session, QTabWidget& tabs, const std::function<void()>& findLayer);
/// Asks where to save it.
void exportModelCard(QMainWindow& window, Session& session, PlotFormat format = PlotFormat::Png);

} // namespace ql
