#include "engine/core/name_parts.h"

#include "engine/core/text.h"

#include <algorithm>
#include <span>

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
    const std::vector<std::string_view> words = split(withoutSuffix(tensorName, ".weight"), '.');
    NameParts parts;
    // An index with only `weight` or `bias` after it numbers the steps of an nn.Sequential, not repeated blocks.
    const size_t end = words.size() - (words.back() == "bias" ? 1 : 0);
    size_t kindStart = 0;
    for (size_t i = 0; i + 1 < end && !parts.block; ++i) {
        parts.block = parseIndex(words[i]);
        if (parts.block) {
            parts.stack = join(std::span(words).first(i), ".");
            kindStart = i + 1;
        }
    }
    std::vector<std::string_view> kind;
    for (size_t i = kindStart; i < words.size(); ++i) {
        if (!parts.expert && !kind.empty() &&
            (kind.back().ends_with("experts") || kind.back().ends_with("_exps") ||
             kind.back().ends_with("put_linear"))) {
            parts.expert = parseIndex(words[i]);
            if (parts.expert)
                continue;
        }
        kind.push_back(words[i]);
    }
    parts.kind = join(kind, ".");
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
