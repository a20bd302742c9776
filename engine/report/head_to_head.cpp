#include "engine/report/head_to_head.h"

#include <cmath>

namespace ql {

HeadToHead compareCandidates(const Report& report, CandidateId a, CandidateId b, const Metric& metric, size_t gaps) {
    HeadToHead result;
    for (const TensorId tensor : report.tensorIds()) {
        const Entry& first = report.entryOf(tensor, a);
        const Entry& second = report.entryOf(tensor, b);
        if (!first.sums || !second.sums) {
            result.leftOut +=
                first.storage || second.storage || isFailure(first.status) || isFailure(second.status) ? 1 : 0;
            continue;
        }
        if (!first.isTied() || !second.isTied()) { // else both have counted it where it is stored
            result.a.add(first);
            result.b.add(second);
        }
        if (const auto x = metric.of(first), y = metric.of(second); x && y && *x != *y)
            result.largestGaps.push_back({tensor, *x, *y});
    }
    const auto order = [&](const HeadToHead::Gap& gap) {
        const double size = std::abs(metric.scale == Metric::Scale::Log ? std::log(gap.b / gap.a) : gap.b - gap.a);
        return std::pair(std::isnan(size) ? -HUGE_VAL : -size, gap.tensor);
    };
    auto& all = result.largestGaps;
    const auto end = all.begin() + static_cast<ptrdiff_t>(std::min(gaps, all.size()));
    std::ranges::partial_sort(all, end, {}, order);
    all.erase(end, all.end());
    return result;
}

} // namespace ql
