#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// What the structure of a tensor's name says, for any architecture.
/// `model.layers.3.mlp.experts.7.up_proj.weight` is kind `mlp.experts.up_proj` of expert 7 in block 3 of the stack
/// `model.layers`. A tensor outside the repeated blocks has no stack, and is a kind of its own.
struct NameParts {
    std::string stack;
    std::optional<int> block;
    std::optional<int> expert;
    std::string kind;

    bool operator==(const NameParts&) const = default;
};

NameParts splitName(std::string_view tensorName);

/// Ranks stacks by their weights. The largest is the model's main one.
class StackSizes {
public:
    void add(const NameParts& place, int64_t weights) {
        if (place.block)
            m_weights[place.stack] += weights;
    }
    [[nodiscard]] std::vector<std::string> largestFirst() const;

private:
    std::map<std::string, int64_t> m_weights;
};

} // namespace ql
