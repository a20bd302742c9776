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

/// Places the tensors of one model. A U-Net nests short runs of transformer blocks in its other blocks; those become
/// one stack, counted through the whole model.
class Placer {
public:
    /// Takes the model's names in natural order.
    void add(std::string_view tensorName);
    [[nodiscard]] NameParts placeOf(std::string_view tensorName) const;

private:
    std::map<std::string, int, std::less<>> m_nestedBlocks;
};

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
