#include "app/window/recent_items.h"

#include <QSettings>

namespace ql {
namespace {

constexpr auto kKey = "recent";
constexpr qsizetype kMostItems = 8;

} // namespace

QList<RecentItem> recentItems() {
    QSettings settings;
    QList<RecentItem> items(std::min<qsizetype>(settings.beginReadArray(kKey), kMostItems));
    for (int i = 0; RecentItem& item : items) {
        settings.setArrayIndex(i++);
        item = {settings.value("title").toString(), settings.value("paths").toStringList()};
    }
    return items;
}

void addRecentItem(const RecentItem& item) {
    QList<RecentItem> items = recentItems();
    items.removeIf([&](const RecentItem& old) {
        return std::ranges::all_of(old.paths,
                                   [&](const QString& path) { return path.isEmpty() || item.paths.contains(path); });
    });
    items.prepend(item);
    QSettings settings;
    settings.remove(kKey);
    settings.beginWriteArray(kKey);
    for (int i = 0; const RecentItem& kept : items.mid(0, kMostItems)) {
        settings.setArrayIndex(i++);
        settings.setValue("title", kept.title);
        settings.setValue("paths", kept.paths);
    }
    settings.endArray();
}

} // namespace ql
