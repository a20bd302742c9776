#include "engine/formats/parts/groups.h"

#include "engine/core/text.h"
#include "engine/formats/parts/checks.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

namespace ql {
namespace {

ByteWindow indexWindow(const Groups& groups) {
    return ByteWindow::ofElements(*groups.index, groups.inputs, {0, 0, 1, groups.inputs});
}

void collectBlocks(const Json& settings, std::vector<Extent>& blocks) {
    for (const char* key : {"group_size", "q_group_size", "weight_block_size", "block_structure"}) {
        const Json& size = member(settings, key);
        const bool isBlock = size.is_array() && size.size() == 2;
        const Extent block{isBlock ? integerOf(size[0]).value_or(0) : 1,
                           integerOf(isBlock ? size[1] : size).value_or(0)};
        if (std::min(block.rows, block.cols) > 0 && std::max(block.rows, block.cols) <= INT32_MAX)
            blocks.push_back(block);
    }
}

/// Without a word from the config: equal groups if there can be, and else a power of two with a short last group.
int64_t usualSize(int64_t length, int64_t groups, const StoredTensor& scales) {
    const int64_t even = ceilDiv(length, groups);
    const auto powerOfTwo = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(even)));
    for (const int64_t size : {length % groups == 0 ? even : powerOfTwo, even}) {
        if (ceilDiv(length, size) == groups)
            return size;
    }
    throw scales.error(concat("no group size cuts ", length, " weights into ", groups, " groups"));
}

} // namespace

std::pair<int64_t, int64_t> Groups::rangeOf(int64_t firstInput, int64_t inputCount) const {
    if (index != nullptr)
        return {0, count()};
    return {firstInput / size, ceilDiv(firstInput + inputCount, size) - firstInput / size};
}

void Groups::appendWindows(std::vector<ByteWindow>& windows) const {
    if (index != nullptr)
        windows.push_back(indexWindow(*this));
}

std::vector<int32_t> Groups::inOrder() const {
    std::vector<int32_t> groups(static_cast<size_t>(roundUp(inputs, kMaxLanes)), static_cast<int32_t>(count() - 1));
    for (int64_t group = 0; group + 1 < count(); ++group)
        std::fill_n(groups.begin() + group * size, size, group);
    return groups;
}

std::vector<int32_t> Groups::ofEachInput(const Slab& slab) const {
    std::vector<int32_t> groups = inOrder();
    if (index == nullptr)
        return groups;
    std::memcpy(groups.data(), slab.view(indexWindow(*this)).data, static_cast<size_t>(inputs) * sizeof(int32_t));
    const auto bad = std::ranges::find_if(groups, [end = count()](int32_t group) { return group < 0 || group >= end; });
    if (bad != groups.end()) {
        throw index->error(concat("input ", bad - groups.begin(), " is in group ", *bad, ", but there are scales for ",
                                  counted(static_cast<size_t>(count()), "group")));
    }
    return groups;
}

const StoredTensor* groupIndexOf(const StoredTensor* index, int64_t inputs) {
    return index == nullptr ? nullptr : &ofShape(ofType(*index, {DType::I32}), {inputs});
}

GroupSizes::GroupSizes(const ModelConfig& config) {
    if (config.quantization)
        collectBlocks(*config.quantization, m_declared);
    if (config.method() == "fp8") // what its loaders assume
        m_declared.push_back({128, 128});
    for (const Json& group : config.setting("config_groups"))
        collectBlocks(member(group, "weights"), m_declared);
}

Extent GroupSizes::blockOf(Extent weights, Extent cells, const StoredTensor& scales) const {
    const auto divides = [&](Extent block) {
        return Extent{block.rows * cells.rows, block.cols * cells.cols} == weights;
    };
    const auto fits = [&](Extent block) { return Rect::covering(weights).inBlocksOf(block) == Rect::covering(cells); };
    auto found = std::ranges::find_if(m_declared, divides);
    found = found != m_declared.end() ? found : std::ranges::find_if(m_declared, fits);
    if (found != m_declared.end())
        return *found;
    return {usualSize(weights.rows, cells.rows, scales), usualSize(weights.cols, cells.cols, scales)};
}

} // namespace ql
