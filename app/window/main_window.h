#pragma once

#include "app/window/session.h"

#include <QMainWindow>

class QStackedWidget;
class QTabWidget;

namespace ql {

class NoticeBar;

/// Gives the QApplication its name, icon and theme. Call it before making a window.
void setUpApplication();

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;
    MainWindow(const MainWindow&) = delete;
    MainWindow& operator=(const MainWindow&) = delete;

    [[nodiscard]] Session& session() { return m_session; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QWidget* makeWorkspace();
    void connectStartPage();
    void connectSlotBar();
    void addStatusBar();
    void showLineup();
    void showNotices();
    void restoreLayout();

    Session m_session;
    QStackedWidget* m_pages;
    StartPage* m_start;
    SlotBar* m_slots;
    NoticeBar* m_notices;
    QTabWidget* m_tabs;
};

} // namespace ql
