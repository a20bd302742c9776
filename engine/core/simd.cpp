#include "engine/core/simd.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <hwy/targets.h>

namespace ql {

std::vector<std::string> simdTargets() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> all;
        for (const int64_t target : hwy::SupportedAndGeneratedTargets())
            all.emplace_back(hwy::TargetName(target));
        return all;
    }();
    return names;
}

void selectSimdTarget(std::string_view name) {
    const std::vector<std::string> known = simdTargets();
    hwy::SetSupportedTargetsForTest(0);
    if (name.empty())
        return;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        if (lowerCase(hwy::TargetName(target)) == lowerCase(name)) {
            hwy::SetSupportedTargetsForTest(target);
            return;
        }
    }
    throw Error(concat("unknown instruction set '", name, "'; this processor runs ", join(known, ", ")));
}

std::string currentSimdTarget() {
    return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

} // namespace ql
