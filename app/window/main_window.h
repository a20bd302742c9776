#pragma once

#include "app/window/notices.h"
#include "app/window/session.h"

#include <QMainWindow>

class QStackedWidget;
class QTabWidget;

namespace ql {

class FolderPage;
class SummaryView;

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
    void showPage();
    [[nodiscard]] NoticeTargets noticeTargets();
    void findProblems();
    void showNotices();
    void restoreLayout();

    Session m_session;
    QStackedWidget* m_pages;
    StartPage* m_start;
    FolderPage* m_folder;
    QWidget* m_workspace = nullptr;
    SummaryView* m_summary;
    SlotBar* m_slots;
    NoticeBar* m_notices;
    QTabWidget* m_tabs;
    std::vector<Notice> m_problemNotices;
    Background m_findingProblems{m_session.state(), this};
};

} // namespace ql
