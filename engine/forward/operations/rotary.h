#pragma once

#include "engine/core/memo.h"
#include "engine/forward/graph.h"
#include "engine/forward/rope.h"

namespace ql {

/// The cosine and sine of each position's angles, which the blocks of one model share for one batch.
class RotaryTable {
public:
    /// A GGUF stores what some scalings divide the frequencies by as a tensor, `divisors`.
    RotaryTable(Rope rope, std::optional<Parameter> divisors)
        : m_rope(std::move(rope)), m_divisors(std::move(divisors)) {}

    [[nodiscard]] const Rope& rope() const { return m_rope; }
    /// For each position, a cosine per frequency and then a sine per frequency.
    [[nodiscard]] const std::vector<float>& values(const Pass& pass) const;

private:
    Rope m_rope;
    std::optional<Parameter> m_divisors;
    Memo<std::vector<float>> m_values;
};

/// The rotary position embedding: turns pairs of features of each head, from its `firstFeature` on. Interleaved pairs
/// come out as halves, which changes no product of a query and a key.
Value rotary(Graph& graph, Value x, std::shared_ptr<const RotaryTable> table, int64_t headSize,
             int64_t firstFeature = 0);

} // namespace ql
