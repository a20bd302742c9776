#include "widgets/models/layer_tree.h"

#include "engine/core/text.h"

#include <map>

namespace ql {
namespace {

/// The group that a tensor is in at some depth of the tree: a word and a number. Nothing below its last.
std::optional<std::pair<std::string_view, int>> groupOf(const NameParts& place, int depth) {
    constexpr int kNoNumber = -1;
    const int level = depth + (place.block ? 0 : 2);
    if (level > (place.expert ? 3 : 1))
        return std::nullopt;
    const std::array<std::pair<std::string_view, int>, 4> groups{
        {{place.stack.empty() ? "blocks" : std::string_view(place.stack), kNoNumber},
         {"block ", place.block.value_or(0)},
         {"experts", kNoNumber},
         {"expert ", place.expert.value_or(0)}}};
    return groups.at(static_cast<size_t>(level));
}

std::string leafName(const NameParts& place) {
    const size_t afterExperts = place.expert ? place.kind.find("experts.") : std::string::npos;
    return afterExperts == std::string::npos ? place.kind : place.kind.substr(afterExperts + 8);
}

} // namespace

LayerTree::LayerTree(const Report& report, std::vector<TensorId> tensors) {
    m_tensors = m_nodes.emplace_back(Node{.isGroup = true, .tensors = std::move(tensors)}).tensors;
    for (size_t index = 0; index < m_nodes.size(); ++index) {
        if (!isLarge(m_nodes[index]))
            continue;
        childrenOf(index, report);
        if (index != kRoot)
            m_largeGroups.push_back({index, m_nodes[index].tensors});
    }
}

const std::vector<size_t>& LayerTree::childrenOf(size_t index, const Report& report) {
    Node& own = m_nodes[index];
    if (!own.isGroup || !own.children.empty())
        return own.children;
    const auto add = [&](std::string name, bool isGroup) {
        m_nodes.push_back({std::move(name), index, static_cast<int>(own.children.size()), isGroup, own.depth + 1});
        return own.children.emplace_back(m_nodes.size() - 1);
    };
    std::map<std::pair<std::string_view, int>, size_t> groups;
    auto known = groups.end();
    for (const TensorId tensor : own.tensors) {
        const NameParts& place = report.tensors[tensor]->place;
        const auto group = groupOf(place, own.depth);
        if (group && (known == groups.end() || known->first != *group)) {
            known = groups.try_emplace(*group, kRoot).first;
            if (known->second == kRoot)
                known->second = add(concat(group->first, group->second < 0 ? "" : std::to_string(group->second)), true);
        }
        m_nodes[group ? known->second : add(leafName(place), false)].tensors.push_back(tensor);
    }
    return own.children;
}

} // namespace ql
