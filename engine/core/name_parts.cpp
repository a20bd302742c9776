#include "engine/core/name_parts.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ql {

namespace {

constexpr std::string_view kNested = ".transformer_blocks.";

/// The name up to and with the index of a nested block; empty if it is in none.
std::string_view nestedBlockOf(std::string_view name) {
    const size_t at = name.find(kNested);
    if (at == std::string_view::npos || !splitName(name.substr(0, at + kNested.size())).block)
        return {};
    return name.substr(0, name.find('.', at + kNested.size()));
}

} // namespace

NameParts splitName(std::string_view tensorName) {
    const std::string_view name = withoutSuffix(tensorName, ".weight");
    const auto wordAt = [&](size_t start) { return name.substr(start, name.find('.', start) - start); };
    NameParts parts;
    // An index with only `weight` or `bias` after it numbers the steps of an nn.Sequential, not repeated blocks.
    const size_t end = withoutSuffix(name, ".bias").size();
    size_t kindStart = 0;
    for (size_t start = 0; start + wordAt(start).size() < end && !parts.block; start += wordAt(start).size() + 1) {
        parts.block = parseIndex(wordAt(start));
        if (parts.block) {
            parts.stack = name.substr(0, std::max<size_t>(start, 1) - 1);
            kindStart = start + wordAt(start).size() + 1;
        }
    }
    const std::string_view kind = name.substr(kindStart);
    for (size_t dot = kind.find('.'); dot != std::string_view::npos; dot = kind.find('.', dot + 1)) {
        const std::string_view before = kind.substr(0, dot);
        const std::string_view index = wordAt(kindStart + dot + 1);
        if (before.ends_with("experts") || before.ends_with("_exps") || before.ends_with("put_linear"))
            parts.expert = parseIndex(index);
        if (parts.expert) {
            parts.kind = concat(before, kind.substr(dot + 1 + index.size()));
            return parts;
        }
    }
    parts.kind = kind;
    return parts;
}

void Placer::add(std::string_view tensorName) {
    if (const std::string_view block = nestedBlockOf(tensorName); !block.empty())
        m_nestedBlocks.try_emplace(std::string(block), static_cast<int>(m_nestedBlocks.size()));
}

NameParts Placer::placeOf(std::string_view tensorName) const {
    const auto found = m_nestedBlocks.find(nestedBlockOf(tensorName));
    if (found == m_nestedBlocks.end())
        return splitName(tensorName);
    return splitName(concat(kNested.substr(1), found->second, tensorName.substr(found->first.size())));
}

std::vector<std::string> StackSizes::largestFirst() const {
    std::vector<std::string> stacks;
    stacks.reserve(m_weights.size());
    for (const auto& [stack, weights] : m_weights)
        stacks.push_back(stack);
    std::ranges::stable_sort(stacks, std::greater<>(), [&](const std::string& stack) { return m_weights.at(stack); });
    return stacks;
}

} // namespace ql
