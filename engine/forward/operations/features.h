#pragma once

#include "engine/forward/graph.h"

// Splits and joins of features.
namespace ql {

/// Consecutive features that each group of a result takes from one value.
struct FeatureRun {
    Value from;
    int64_t first = 0;
    int64_t count = 0;
    /// How much later the next group's run starts; 0 if all groups take the same features.
    int64_t step = 0;
};

/// `groups` times over, such as once for each head, the features of `runs` one after another.
Value regroup(Graph& graph, int64_t groups, std::vector<FeatureRun> runs);

inline Value slice(Graph& graph, Value x, int64_t first, int64_t count) {
    return regroup(graph, 1, {{.from = x, .first = first, .count = count}});
}

} // namespace ql
