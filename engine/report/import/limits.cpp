#include "engine/report/import/limits.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <cmath>
#include <utility>

namespace ql {

void checkCounts(size_t tensors, size_t candidates, CountLimits limits) {
    if (candidates > limits.candidates)
        throw Error(concat("it names more models than the limit of ", limits.candidates));
    if (tensors * candidates > limits.entries)
        throw Error(concat("its tensors times its models are more than the limit of ", limits.entries));
}

void checkTotals(const Report& report) {
    constexpr double kMaxTotal = 0x1p58;
    double total = 0;
    const auto add = [&](auto amount) { total += std::cmp_less(amount, 0) ? HUGE_VAL : static_cast<double>(amount); };
    const auto addEntry = [&](const Entry& entry) {
        add(entry.storage->weights);
        add(entry.storage->bytes);
        add(entry.sums ? entry.sums->count : 0);
        add(entry.delta->count);
    };
    for (const RecordPtr& record : report.tensors) {
        add(record->elements());
        addEntry(record->reference);
        std::ranges::for_each(record->candidates, addEntry);
    }
    if (total > kMaxTotal)
        throw Error("its numbers of weights and bytes are negative, or add up to more than the limit of 2^58");
}

} // namespace ql
