#include "engine/overrides/resolver.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/dialects.h"
#include "engine/overrides/exclusions.h"
#include "engine/overrides/servers.h"

#include <nlohmann/json.hpp>

#include <set>

namespace ql {
namespace {

std::optional<RuleResolution> byDialect(const ModelConfig& config, const Modules& modules) {
    const std::string method = config.method();
    if (method == "auto-round")
        return resolveExtraConfig(config, modules);
    if (method == "gptq" ||
        (method.empty() && (config.quantizationFile == "quantize_config.json" || !config.dynamicKeys.empty())))
        return resolveDynamic(config, modules);
    if (method == "compressed-tensors")
        return resolveConfigGroups(config, modules);
    if (method == "awq")
        return resolveAwq(config, modules);
    if (method == "bitsandbytes" ||
        (method.empty() && (config.setting("load_in_4bit") == true || config.setting("load_in_8bit") == true)))
        return resolveBitsandbytes(config, modules);
    if (method == "modelopt" || (method.empty() && !modelOptAlgorithm(config).empty()))
        return resolveModelOpt(config, modules);
    // With this, transformers builds plain layers, whatever is stored.
    if (config.setting("dequantize") == true)
        return std::nullopt;
    if (isEightBitMethod(method))
        return resolveEightBits(config, modules);
    if (method == "mxfp4")
        return resolveMxfp4(config, modules);
    if (method.empty() && !config.setting("bits").is_null() && config.setting("sym").is_null() &&
        config.setting("desc_act").is_null())
        return resolveMlx(config, modules);
    return std::nullopt;
}

Overrides reviewed(RuleResolution resolution, const ModelConfig& config, const Modules& modules, bool isPartial) {
    Overrides overrides = resolution.finish(isPartial);
    overrides.method = config.method();
    auditForServers(config, modules, overrides);
    return overrides;
}

/// A key such as `k_proj` or `model.layers.0.mlp` is a pattern too, though it has nothing special in it.
bool looksLikeLayer(std::string_view key) {
    static const Pattern plain(R"(^[\w.]+$)");
    static const Pattern container(R"(\.(\w*attn|\w*attention|mlp|\w*moe|\w*experts?|feed_forward|mixer|\d*)$)");
    return key == "lm_head" || (plain.matches(key) && splitName(key).block && !container.matches(key));
}

} // namespace

Overrides resolveOverrides(const ModelConfig& config, const Modules& modules) {
    if (std::optional<RuleResolution> resolution = byDialect(config, modules))
        return reviewed(std::move(*resolution), config, modules, false);
    if (std::ranges::any_of(modules.linear, &LinearLayer::isPacked))
        return resolveStoredTypes(modules).finish(false);
    Overrides plain;
    plain.layers.resize(modules.linear.size());
    for (size_t i = 0; i < plain.layers.size(); ++i) {
        plain.layers[i].layer = modules.linear[i].name;
        plain.layers[i].storedBits = modules.linear[i].stored.bits;
    }
    return plain;
}

Overrides resolveAlone(const ModelConfig& config) {
    std::set<std::string, decltype(&naturalLess)> keys(naturalLess);
    const auto add = [&](const std::vector<std::string>& names) { keys.insert(names.begin(), names.end()); };
    add(config.extraConfigKeys);
    add(exclusionsOf(config));
    for (const Json& group : config.setting("config_groups"))
        add(textsOf(member(group, "targets")));
    for (const Json* entries : {config.quantization.get(), &modelOptSetting(config, "quantized_layers")}) {
        for (const auto& [key, entry] : entries->items())
            keys.insert(key);
    }
    Modules modules;
    for (const std::string& key : keys) {
        if (!looksLikeLayer(key))
            continue;
        const NameTables& tables = NameTables::builtIn();
        if (tables.notLinear.matches(key) ||
            (tables.routers.matches(key) && !config.setting("extra_config").contains(key)))
            modules.others.push_back(key);
        else
            modules.linear.push_back({.name = key, .isPacked = true});
    }
    std::optional<RuleResolution> resolution = byDialect(config, modules);
    if (!resolution)
        throw Error(config.quantizationFile,
                    concat("a config of ", config.method().empty() ? "this kind" : config.method(),
                           " has no rules to show; open it with its weights"));
    return reviewed(std::move(*resolution), config, modules, true);
}

} // namespace ql
