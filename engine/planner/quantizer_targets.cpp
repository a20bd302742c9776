#include "engine/planner/quantizer_targets.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/expert_names.h"

#include <set>

namespace ql {

std::vector<std::string> modulesOf(const std::string& layer, const NameParts& place, Extent extent) {
    static const Pattern otherTowers("visual|vision|audio|(^|\\.)mtp(\\.|$)");
    const NameTables& tables = NameTables::builtIn();
    const bool isHead = std::ranges::contains(tables.heads, concat(tables.unwrapped(layer), ".weight"));
    if ((!place.block && !isHead) || extent.rows % 32 != 0 || extent.cols % 32 != 0 ||
        otherTowers.matches(place.stack) || tables.notLinear.matches(layer) || tables.routers.matches(layer))
        return {};
    return place.expert ? modulesOfExpert(layer) : std::vector{layer};
}

std::vector<std::string> ggufNamesOf(const Recipe& recipe, const NameParts& place) {
    static const std::map<std::string_view, std::string_view> renamed{
        {"linear_q", "attn_qkv"}, {"linear_k", "attn_qkv"}, {"linear_v", "attn_qkv"}};
    std::set<std::string> kinds;
    for (const Recipe::Part& part : recipe.parts)
        kinds.emplace(renamed.contains(part.name) ? renamed.at(part.name) : part.name);
    if (recipe.split.starts_with("qkv"))
        kinds.emplace("attn_qkv");
    if (kinds.contains("ffn_gate_exps") && kinds.contains("ffn_up_exps"))
        kinds.emplace("ffn_gate_up_exps");
    std::vector<std::string> names;
    for (const std::string& kind : kinds)
        names.push_back(concat(place.block ? concat("blk.", *place.block, ".") : "", kind, ".weight"));
    return names;
}

/// The rules of llama-quant.cpp's tensor_allows_quantization() that hold for every architecture.
bool llamaCppQuantizes(std::string_view ggufName) {
    static const Pattern never(
        R"(_norm\.weight|ffn_gate_(inp|tid2eid)\.weight|engram_gate\.weight|altup|laurel|per_layer_model_proj)"
        R"(|position_embd|^token_types\.|ssm_conv1d|shortconv\.conv\.weight|conv2d_spatial\.weight|conv_dw)"
        R"(|indexer\.[kq]_proj\.weight|attn_rel_b\.weight|\.rel_pos|\.patch_(embd|merger))"
        R"(|time_mix_(first|[wva][012]|g[12]|decay_w[12]|lerp_fused)\.weight)");
    return ggufName.ends_with("weight") && !never.matches(ggufName);
}

} // namespace ql
