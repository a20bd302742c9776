#include "engine/pairing/layouts.h"

#include "engine/core/text.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

namespace ql {
namespace {

/// `groups` times over, so many rows of each part.
struct Cycle {
    int64_t groups;
    std::vector<int64_t> rows;
};

int64_t per(int64_t amount, int64_t count) {
    return count > 0 ? amount / count : 0;
}

Cycle cycleOf(std::string_view split, int64_t rows, const Sizes& s) {
    const int64_t head = per(rows, s.heads + 2 * s.keyHeads);
    const int64_t keys = s.linearKeyHeads * s.linearKeyRows;
    const int64_t values = rows - 2 * keys;
    if (split.empty())
        return {1, {rows}};
    if (split == "halves")
        return {1, {rows / 2, rows / 2}};
    if (split == "alternate")
        return {rows / 2, {1, 1}};
    if (split == "qkv")
        return {1, {s.heads * head, s.keyHeads * head, s.keyHeads * head}};
    if (split == "qkv_by_group")
        return {s.keyHeads, {per(s.heads, s.keyHeads) * head, head, head}};
    if (split == "kv_by_head")
        return {s.heads, {per(rows, s.heads) - s.latentValueRows, s.latentValueRows}};
    if (split == "linear_qkv")
        return {1, {keys, keys, values}};
    if (split == "linear_qkvz")
        return {1, {keys, keys, values / 2, values / 2}};
    if (split == "linear_qkvz_by_head")
        return {
            s.linearKeyHeads,
            {s.linearKeyRows, s.linearKeyRows, per(values / 2, s.linearKeyHeads), per(values / 2, s.linearKeyHeads)}};
    throw std::logic_error(concat("a table names the unknown split ", split));
}

/// Reads `order` as [outer][inner][run] from `first` on, and writes it as [inner][outer][run].
void swapAxes(std::vector<int64_t>& order, int64_t first, int64_t outer, int64_t inner, int64_t run) {
    for (int64_t i = 0; i < outer * inner * run; ++i)
        order[static_cast<size_t>(first + i)] = first + (i / run % outer * inner + i / run / outer) * run + i % run;
}

int64_t largestIn(const Json& settings, std::string_view suffix) {
    int64_t largest = 0;
    for (const auto& [key, value] : settings.items()) {
        if (contains(key, "vision"))
            continue;
        if (value.is_object()) {
            largest = std::max(largest, largestIn(value, suffix));
        } else if (key.ends_with(suffix)) {
            // Hybrid models list a size per block, with 0 for blocks of the other kind. A number iterates as itself.
            for (const Json& size : value)
                largest = std::max(largest, integerOf(size).value_or(0));
        }
    }
    return largest;
}

} // namespace

int64_t sizeIn(const ModelConfig& config, std::string_view suffix) {
    return config.settings ? largestIn(*config.settings, suffix) : 0;
}

Sizes::Sizes(const ModelConfig& config) {
    const auto first = [&](std::initializer_list<std::string_view> suffixes) {
        constexpr int64_t kLargest = 1 << 20; // keeps products of sizes from overflowing
        int64_t size = 0;
        for (const std::string_view suffix : suffixes)
            size = size > 0 ? size : sizeIn(config, suffix);
        return std::min(size, kLargest);
    };
    heads = first({".attention.head_count", "num_attention_heads", "n_head"});
    keyHeads = first(
        {".attention.head_count_kv", "num_key_value_heads", ".attention.head_count", "num_attention_heads", "n_head"});
    rotaryRows = first({".rope.dimension_sections"}) > 0 ? first({".rope.dimension_count"}) : 0;
    latentValueRows = first({".attention.value_length_mla", ".attention.value_length", "v_head_dim"});
    linearKeyHeads = first({".ssm.group_count", "linear_num_key_heads"});
    linearKeyRows = first({".ssm.state_size", "linear_key_head_dim"});
    linearValueHeads = first({".ssm.time_step_rank", "linear_num_value_heads"});
    mainBlocks = first({".block_count", "num_hidden_layers"}) - first({".nextn_predict_layers"});
}

std::vector<RowRun> splitRows(std::string_view split, int64_t rows, const Sizes& sizes) {
    const Cycle cycle = cycleOf(split, rows, sizes);
    std::vector<RowRun> runs;
    if (*std::ranges::min_element(cycle.rows) <= 0 ||
        cycle.groups * std::reduce(cycle.rows.begin(), cycle.rows.end()) != rows)
        return runs;
    for (int64_t group = 0; group < cycle.groups; ++group) {
        for (size_t part = 0; part < cycle.rows.size(); ++part)
            runs.push_back({part, group * cycle.rows[part], cycle.rows[part]});
    }
    return runs;
}

std::vector<int64_t> orderRows(Step::Kind order, int64_t rows, const Sizes& sizes) {
    const bool isTiled = order == Step::Kind::ValueHeadOrder;
    const bool isOfQueries = order == Step::Kind::QueryHeadPermutation || order == Step::Kind::QueryRotaryOrder;
    const int64_t attentionHeads = isOfQueries ? sizes.heads : sizes.keyHeads;
    const int64_t heads = isTiled ? sizes.linearValueHeads : attentionHeads;
    const int64_t head = per(rows, heads);
    const int64_t valuesPerKey = per(heads, sizes.linearKeyHeads);
    if (head == 0 || head * heads != rows ||
        (isTiled ? valuesPerKey * sizes.linearKeyHeads != heads : head % 2 != 0 || sizes.rotaryRows > head))
        return {};
    std::vector<int64_t> before(static_cast<size_t>(rows));
    std::iota(before.begin(), before.end(), 0);
    if (isTiled)
        swapAxes(before, 0, sizes.linearKeyHeads, valuesPerKey, head);
    for (int64_t first = 0; !isTiled && first < rows; first += head) {
        if (!isRotaryOrder(order))
            swapAxes(before, first, 2, head / 2, 1);
        else
            swapAxes(before, first, sizes.rotaryRows / 2, 2, 1);
    }
    return before;
}

ValueChange valueChangeOf(Step::Kind change) {
    if (change == Step::Kind::NormPlusOne)
        return {[](float value) { return value + 1; }, [](float value) { return value - 1; }};
    if (change == Step::Kind::ExpOfALog)
        return {[](float value) { return -std::exp(value); }, [](float value) { return std::log(-value); }};
    throw std::logic_error("a table names a step that changes no values");
}

} // namespace ql
