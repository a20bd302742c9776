#pragma once

#include "engine/report/report.h"

// What a report that comes from a file is held to. These throw Error.
namespace ql {

struct CountLimits {
    size_t candidates = 0;
    size_t entries = 0; ///< tensors times candidates
};

/// Before room is made for them.
void checkCounts(size_t tensors, size_t candidates, CountLimits limits);

/// So that no total of weights or bytes overflows, however the tensors are grouped.
void checkTotals(const Report& report);

} // namespace ql
