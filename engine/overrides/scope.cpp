#include "engine/overrides/scope.h"

#include "engine/core/name_parts.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <set>

namespace ql {
namespace {

constexpr auto kUsualProjections = std::to_array<std::string_view>(
    {"q_proj", "k_proj", "v_proj", "o_proj", "qkv_proj", "gate_proj", "up_proj", "down_proj", "gate_up_proj",
     "q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj"});

std::optional<int64_t> blockCountOf(const ModelConfig& config) {
    if (!config.settings)
        return std::nullopt;
    const Json& text = member(*config.settings, "text_config");
    return integerOf(member(text.is_object() ? text : *config.settings, "num_hidden_layers"));
}

} // namespace

std::vector<std::string> packedStacks(const std::vector<LinearLayer>& layers) {
    const bool hasPacked = std::ranges::any_of(layers, &LinearLayer::isPacked);
    std::set<std::string> stacks;
    for (const LinearLayer& layer : layers) {
        if (const NameParts parts = splitName(layer.name); (layer.isPacked || !hasPacked) && parts.block)
            stacks.insert(parts.stack);
    }
    return {stacks.begin(), stacks.end()};
}

std::vector<bool> surelyQuantizable(const ModelConfig& config, const std::vector<LinearLayer>& layers) {
    std::map<std::string, std::set<std::string>> packedKindsOfStack;
    for (const LinearLayer& layer : layers) {
        if (NameParts place = layer.isPacked ? splitName(layer.name) : NameParts(); place.block)
            packedKindsOfStack[place.stack].insert(std::move(place.kind));
    }
    const int64_t blocks = blockCountOf(config).value_or(kMaxIndex);
    const auto isLikePacked = [&](std::string_view name) {
        const NameParts place = splitName(name);
        if (!place.block || *place.block >= blocks)
            return false;
        const auto kinds = packedKindsOfStack.find(place.stack);
        if (kinds == packedKindsOfStack.end())
            return packedKindsOfStack.empty();
        return kinds->second.contains(place.kind) || std::ranges::contains(kUsualProjections, lastWordOf(name));
    };
    std::vector<bool> isQuantizable(layers.size());
    for (size_t i = 0; i < layers.size(); ++i)
        isQuantizable[i] = layers[i].isPacked || isLikePacked(layers[i].name);
    return isQuantizable;
}

} // namespace ql
