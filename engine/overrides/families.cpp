#include "engine/overrides/families.h"

#include "engine/core/name_parts.h"
#include "engine/core/text.h"

#include <algorithm>
#include <set>
#include <span>

namespace ql {
namespace {

struct Coverage {
    std::set<std::string> kinds;
    std::set<int> blocks;
};

Coverage coverageOf(const Overrides& overrides, std::span<const size_t> names) {
    Coverage coverage;
    for (const size_t name : names) {
        const NameParts place = splitName(overrides.rules[name].key);
        coverage.kinds.insert(place.kind);
        if (place.block)
            coverage.blocks.insert(*place.block);
    }
    return coverage;
}

void addUp(const Overrides& overrides, RuleFamily& family) {
    Rule& total = family.total = overrides.rules[family.rules.front()];
    const std::span<const size_t> rest = std::span(family.rules).subspan(1);
    for (const size_t index : rest) {
        const Rule& rule = overrides.rules[index];
        total.matches += total.isPattern ? 0 : rule.matches;
        total.wins += rule.wins;
        if (rule.costBytes)
            total.costBytes = total.costBytes.value_or(0) + *rule.costBytes;
    }
    if (rest.empty())
        return;
    const Coverage coverage = coverageOf(overrides, total.isPattern ? rest : family.rules);
    if (total.isPattern) {
        total.remark +=
            concat(total.remark.empty() ? "" : "; ", "saved with ", counted(rest.size(), "name"), ": ",
                   counted(coverage.kinds.size(), "kind"), " of layer in ", counted(coverage.blocks.size(), "block"));
        return;
    }
    const NameParts place = splitName(total.key);
    total.key =
        concat(place.stack, ".{", rangesText({coverage.blocks.begin(), coverage.blocks.end()}), "}.", place.kind);
    total.remark += concat(total.remark.empty() ? "" : "; ", counted(family.rules.size(), "name"));
}

} // namespace

std::string rangesText(const std::vector<int>& sortedNumbers) {
    std::vector<std::string> ranges;
    for (size_t first = 0, last = 0; first < sortedNumbers.size(); first = ++last) {
        while (last + 1 < sortedNumbers.size() && sortedNumbers[last + 1] - 1 == sortedNumbers[last])
            ++last;
        ranges.push_back(concat(sortedNumbers[first], last > first ? concat("-", sortedNumbers[last]) : ""));
    }
    return join(ranges, ",");
}

std::vector<RuleFamily> familiesOf(const Overrides& overrides) {
    std::vector<RuleFamily> families;
    std::map<std::string, size_t> familyOfKey;
    for (size_t index = 0; index < overrides.rules.size(); ++index) {
        const Rule& rule = overrides.rules[index];
        const NameParts place = rule.isPattern ? NameParts() : splitName(rule.key);
        const std::string key =
            rule.expandedFrom || !place.block
                ? std::to_string(rule.expandedFrom.value_or(index))
                : concat(place.stack, "\n", place.kind, "\n", rule.settings, "\n", static_cast<int>(rule.verdict));
        const auto [known, isNew] = familyOfKey.try_emplace(key, families.size());
        std::vector<size_t>& rules = (isNew ? families.emplace_back() : families[known->second]).rules;
        rules.insert(rule.isPattern ? rules.begin() : rules.end(), index);
    }
    for (RuleFamily& family : families)
        addUp(overrides, family);
    std::ranges::sort(families, {}, [](const RuleFamily& family) { return family.rules.front(); });
    return families;
}

} // namespace ql
