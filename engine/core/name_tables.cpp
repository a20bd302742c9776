#include "engine/core/name_tables.h"

#include "engine/core/files.h"
#include "engine/core/json.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

Pattern patternOf(const Json& source) {
    return Pattern(source.get<std::string>());
}

std::vector<NameTables::Subsystem> subsystemsOf(const Json& rows) {
    std::vector<NameTables::Subsystem> subsystems;
    for (const Json& row : rows)
        subsystems.push_back({row.at(0), patternOf(row.at(1))});
    return subsystems;
}

NameTables load() {
    const Json root = parseJson(readResource("pairing/names.json"), "names.json");
    return {textsOf(root.at("wrappers")),
            textsOf(root.at("embeddings")),
            textsOf(root.at("heads")),
            root.at("gguf_head"),
            patternOf(root.at("not_linear")),
            patternOf(root.at("routers")),
            patternOf(root.at("banks")),
            patternOf(root.at("not_weights")),
            patternOf(root.at("outside_gguf")),
            patternOf(root.at("may_be_infinite")),
            patternOf(root.at("scalar_scales")),
            patternOf(root.at("router_biases")),
            patternOf(root.at("after_activation")),
            textsOf(root.at("conv1d_models")),
            patternOf(root.at("conv1d_layers")),
            subsystemsOf(root.at("subsystems_by_name")),
            subsystemsOf(root.at("subsystems_in_blocks")),
            subsystemsOf(root.at("subsystems_outside_blocks"))};
}

} // namespace

const NameTables& NameTables::builtIn() {
    static const NameTables tables = load();
    return tables;
}

std::string_view NameTables::unwrapped(std::string_view name) const {
    for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
        if (std::ranges::find(wrappers, name.substr(0, dot)) == wrappers.end())
            break;
        name.remove_prefix(dot + 1);
    }
    return name;
}

Subsystems::Subsystems(const StackSizes& sizes) {
    if (const std::vector<std::string> stacks = sizes.largestFirst(); !stacks.empty())
        m_mainStack = stacks.front();
}

const std::string& Subsystems::of(const NameParts& parts) {
    const auto [known, isNew] = m_known[parts.stack].try_emplace(parts.kind);
    if (isNew)
        known->second = lookUp(parts);
    return known->second;
}

std::string Subsystems::lookUp(const NameParts& parts) const {
    const NameTables& tables = NameTables::builtIn();
    for (const auto& row : tables.subsystemsByName) {
        if (row.kinds.matches(tables.unwrapped(parts.block ? parts.stack : parts.kind)))
            return row.name;
    }
    const auto& table = parts.block ? tables.subsystemsInBlocks : tables.subsystemsOutsideBlocks;
    // `post_attention_layernorm` is a norm of the block, while `self_attn.q_norm` belongs to the attention.
    const bool isBlockNorm = parts.block && contains(split(parts.kind, '.').front(), "norm");
    const auto found = std::ranges::find_if(
        table, [&](const auto& row) { return row.kinds.matches(isBlockNorm ? "norm" : parts.kind); });
    std::string name = found == table.end() ? "other" : found->name;
    if (!parts.block)
        return name;
    return concat(parts.stack == m_mainStack ? "main_blocks" : tables.unwrapped(parts.stack), ".", name);
}

} // namespace ql
