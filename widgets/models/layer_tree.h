#pragma once

#include "engine/report/report.h"

#include <deque>
#include <span>

namespace ql {

/// Some tensors of a report as stacks, blocks and experts, in natural order. Large groups get their children when it is
/// made, which may be on any thread. The others get them when they are first asked for, on one thread only.
class LayerTree {
public:
    struct Node {
        std::string name;
        size_t parent = 0;
        int row = 0;
        bool isGroup = false;
        int depth = 0;
        std::vector<size_t> children;
        std::vector<TensorId> tensors; ///< all beneath it
    };
    /// A group that takes too long to add up while it is painted.
    struct LargeGroup {
        size_t node;
        std::span<const TensorId> tensors;
    };
    static constexpr size_t kRoot = 0;

    LayerTree(const Report& report, std::vector<TensorId> tensors);
    LayerTree(const LayerTree&) = delete;
    LayerTree& operator=(const LayerTree&) = delete;
    ~LayerTree() = default;

    [[nodiscard]] static bool isLarge(const Node& node) { return node.tensors.size() > kMostInSmallGroup; }
    [[nodiscard]] const Node& node(size_t index) const { return m_nodes[index]; }
    /// `report` has the same tensors as the one that the tree was made from.
    const std::vector<size_t>& childrenOf(size_t index, const Report& report);

    // These two never change, so that any thread may read them.
    [[nodiscard]] std::span<const TensorId> tensors() const { return m_tensors; }
    [[nodiscard]] const std::vector<LargeGroup>& largeGroups() const { return m_largeGroups; }

private:
    static constexpr size_t kMostInSmallGroup = 400;

    std::deque<Node> m_nodes;
    std::span<const TensorId> m_tensors;
    std::vector<LargeGroup> m_largeGroups;
};

} // namespace ql
