#pragma once

#include "app/window/session.h"
#include "widgets/views/notice_bar.h"

namespace ql {

struct NoticeTargets {
    std::function<void(Slot)> browse;
    std::function<void(CandidateId)> showAllProblems;
    std::function<void()> showFindings;
    std::function<void()> explainFigures;
};

/// What went wrong in the models in view. It takes a pass over their tensors, and may be called on any thread.
std::vector<Notice> problemNotices(const Scene& scene, const NoticeTargets& targets);
/// The gravest fault of the models in view.
std::optional<Notice> findingNotice(const Scene& scene, const NoticeTargets& targets);
/// What went wrong in opening, and what to do next.
std::vector<Notice> sessionNotices(Session& session, const NoticeTargets& targets);
/// What the demo shows, and where to look.
Notice demoNotice(const NoticeTargets& targets);

} // namespace ql
