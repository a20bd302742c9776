#pragma once

#include "widgets/views/start_page.h"

namespace ql {

/// Newest first.
QList<RecentItem> recentItems();
/// Replaces earlier items that hold no other models than this one.
void addRecentItem(const RecentItem& item);

} // namespace ql
