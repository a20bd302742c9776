#pragma once

class QMainWindow;
class QTabWidget;

namespace ql {

class LayerPanel;
class Session;

/// Adds the File, Export, View and Help menus, with their shortcuts.
void addMenus(QMainWindow& window, Session& session, QTabWidget& tabs, LayerPanel& layers);

} // namespace ql
