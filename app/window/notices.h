#pragma once

#include "app/window/session.h"
#include "widgets/views/notice_bar.h"

namespace ql {

struct NoticeTargets {
    std::function<void(Slot)> browse;
    std::function<void()> showAllProblems;
    std::function<void()> showFindings;
};

/// What the window should say now: what went wrong, and what to do next.
std::vector<Notice> noticesOf(Session& session, const NoticeTargets& targets);

} // namespace ql
