#pragma once

#include "widgets/parts/file_pickers.h"

#include <QWidget>

namespace ql {

class ListView;

struct RecentItem {
    QString title;
    /// Indexed by slot; empty where one was.
    QStringList paths;
};

/// What the window shows before anything is open.
class StartPage : public QWidget {
    Q_OBJECT

public:
    explicit StartPage(QWidget* parent = nullptr);

    void setRecent(const QList<RecentItem>& items);

Q_SIGNALS:
    void browseRequested();
    void demoRequested();
    void pathEntered(const std::filesystem::path& path);
    void recentChosen(const ql::RecentItem& item);

private:
    QList<RecentItem> m_items;
    ListView* m_recent;
    QWidget* m_recentPane;
};

} // namespace ql
