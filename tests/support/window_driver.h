#pragma once

#include "app/window/main_window.h"
#include "tests/support/helpers.h"
#include "widgets/plots/figure_view.h"

class QAbstractItemView;
class QMenu;

namespace ql::test {

/// A main window, and what a user can do to it with mouse and keyboard. Failures throw.
class WindowDriver {
public:
    WindowDriver();

    MainWindow window;

    [[nodiscard]] ViewState& state() { return window.session().state(); }
    [[nodiscard]] std::string selectedName() { return state().report().tensors.at(state().selection().value())->name; }

    /// `path` is object names with slashes between them.
    template <class T = QWidget>
    T& find(const QString& path) {
        QObject* object = &window;
        for (const QString& name : path.split(u'/'))
            object = object != nullptr ? object->findChild<QWidget*>(name) : nullptr;
        if (dynamic_cast<T*>(object) == nullptr)
            throw std::runtime_error("no such widget: " + path.toStdString());
        return *dynamic_cast<T*>(object);
    }
    FigureView& plot(const QString& name) { return *find(name).findChild<FigureView*>(); }
    [[nodiscard]] QString notices() const;

    static void waitFor(const std::function<bool()>& condition, const char* what);
    /// Some view is waiting for its work off the GUI thread.
    [[nodiscard]] bool isComputing();
    /// Until the views have caught up with the state.
    void settle();
    /// Until `models` are in the report and nothing runs.
    void waitForResults(size_t models);
    void open(const Paths& paths);

    void press(const QKeySequence& keys);
    void click(const QString& path);
    /// Clicks a button that opens a menu, and the item whose text holds `item`.
    void chooseFromMenu(const QString& button, const QString& item);
    void chooseFromBox(const QString& box, const QString& item);
    void clickButtonWithText(const QString& text);
    void clickRow(QAbstractItemView& view, int row, int column = 0);
    void clickTab(const QString& title);
    /// Turns to every tab, and to every tab within it, and calls `look` with its title once it has settled.
    void visitEveryTab(const std::function<void(const QString&)>& look);
    /// Types into the file dialog that is open, and presses Enter.
    void answerDialog(const fs::path& path);
    /// The same, and waits until the file is there. Returns its contents.
    std::string saveAs(const fs::path& path);
    static void drop(QWidget& target, const Paths& paths);
    static void moveMouse(FigureView& view, QPoint position, Qt::MouseButtons held = {});
    static void turnWheel(FigureView& view, QPoint position, int notches);

private:
    void visitTabsIn(QWidget& page, const QString& title, const std::function<void(const QString&)>& look);
};

/// Of a heatmap, in the view's pixels.
QPoint positionOfCell(const FigureView& view, size_t panel, const char* kind, int block);

} // namespace ql::test
