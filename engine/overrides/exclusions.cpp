#include "engine/overrides/exclusions.h"

#include "engine/core/text.h"
#include "engine/overrides/fusion.h"
#include "engine/overrides/module_keys.h"
#include "engine/overrides/scope.h"

#include <nlohmann/json.hpp>

#include <charconv>

namespace ql {
namespace {

using enum ModuleKeys::Syntax;

constexpr std::string_view kMixedPrecision = "MIXED_PRECISION";
constexpr int64_t kMxGroup = 32;

bool isHead(const LinearLayer& layer) {
    return lastWordOf(layer.name) == "lm_head";
}

/// What becomes of the head if no rule names it.
enum class Head : uint8_t { Unquantized, Quantized, AsStored };

void setUsualScope(RuleResolution& resolution, const ModelConfig& config, Head head) {
    std::vector<bool> inScope = surelyQuantizable(config, resolution.layers());
    for (size_t i = 0; i < inScope.size(); ++i) {
        if (head != Head::AsStored && isHead(resolution.layers()[i]))
            inScope[i] = head == Head::Quantized;
    }
    resolution.setScope(std::move(inScope));
}

void excludeListed(ModuleKeys& keys, const ModelConfig& config) {
    for (const std::string& key : exclusionsOf(config))
        keys.exclude(key);
}

/// The name of an algorithm has the width of its weights first: FP8, NVFP4, W4A16_AWQ, IQ2_XS.
DeclaredScheme schemeOfAlgorithm(const std::string& algorithm, std::optional<int64_t> groupSize) {
    DeclaredScheme scheme{.dataType = algorithm, .hasInputScale = algorithm == "FP8" || algorithm.starts_with("NVFP4")};
    const size_t digit = std::min(algorithm.find_first_of("123456789"), algorithm.size());
    std::from_chars(algorithm.data() + digit, algorithm.data() + algorithm.size(), scheme.bits);
    scheme.bits = std::min(scheme.bits, DeclaredScheme::kUnquantizedBits);
    if (contains(algorithm, "NVFP4"))
        scheme.groupSize = groupSize.value_or(16);
    else if (contains(algorithm, "MXFP"))
        scheme.groupSize = kMxGroup;
    return scheme;
}

/// DeepSeek's FP8 configs say so if the experts have 4 bits, each family under a key of its own.
bool hasFourBitExperts(const ModelConfig& config) {
    const std::string ofModel = config.settings ? wordOf(member(*config.settings, "expert_dtype")).value_or("") : "";
    const std::array types{ofModel, config.word("expert_dtype"), config.word("store_dtype"),
                           config.word("moe_quant_algo")};
    return std::ranges::any_of(types, [](const std::string& type) { return type.ends_with("fp4"); });
}

} // namespace

bool isEightBitMethod(std::string_view method) {
    constexpr auto kMethods = std::to_array<std::string_view>({"fp8", "mxfp8", "fbgemm_fp8", "w8a8_fp8", "w8a8_int8"});
    return std::ranges::contains(kMethods, method);
}

const Json& modelOptSetting(const ModelConfig& config, std::string_view key) {
    const Json& inner = config.setting("quantization");
    return inner.is_object() ? member(inner, key) : config.setting(key);
}

std::string modelOptAlgorithm(const ModelConfig& config) {
    return upperCase(wordOf(modelOptSetting(config, "quant_algo")).value_or(""));
}

std::vector<std::string> exclusionsOf(const ModelConfig& config) {
    // Some configs repeat their list under a second key, for another loader.
    std::vector<std::string> keys;
    std::unordered_set<std::string> known;
    for (const std::string_view list :
         {"llm_int8_skip_modules", "modules_to_not_convert", "ignored_layers", "ignore", "exclude_modules"}) {
        for (std::string& key : textsOf(modelOptSetting(config, list))) {
            if (known.insert(key).second)
                keys.push_back(std::move(key));
        }
    }
    return keys;
}

RuleResolution resolveBitsandbytes(const ModelConfig& config, const Modules& modules) {
    const auto isSet = [&](std::string_view key) { return flagOf(config.setting(key)).value_or(false); };
    const bool hasEightBits = isSet("load_in_8bit") || isSet("_load_in_8bit");
    RuleResolution resolution(modules, Dialect::SkipModules, {.bits = hasEightBits ? 8 : 4});
    // A list, even an empty one, replaces transformers' default, which is to skip the head.
    setUsualScope(resolution, config,
                  config.setting("llm_int8_skip_modules").is_array() ? Head::Quantized : Head::Unquantized);
    const bool isForDiffusers = config.settings && config.settings->contains("_diffusers_version");
    ModuleKeys keys(resolution, modules, isForDiffusers ? Wildcards : Transformers);
    excludeListed(keys, config);
    return resolution;
}

RuleResolution resolveEightBits(const ModelConfig& config, const Modules& modules) {
    const std::string method = config.method();
    DeclaredScheme scheme{.bits = 8,
                          .dataType = method == "w8a8_int8" ? "int" : "float",
                          .hasInputScale = config.word("activation_scheme") == "static"};
    if (method == "mxfp8")
        scheme = {.bits = 8, .groupSize = kMxGroup, .dataType = "float"};
    const bool hasIgnoredLayers = !config.setting("ignored_layers").empty();
    RuleResolution resolution(modules, hasIgnoredLayers ? Dialect::IgnoredLayers : Dialect::NotConverted, scheme);
    // transformers quantizes a head that a list leaves out, and the servers never do. So either way has its loader.
    setUsualScope(resolution, config, exclusionsOf(config).empty() ? Head::Unquantized : Head::AsStored);
    ModuleKeys keys(resolution, modules, Transformers);
    excludeListed(keys, config);
    if (hasFourBitExperts(config)) {
        const DeclaredScheme narrow{.bits = 4, .dataType = "float"};
        std::vector<size_t> experts;
        for (size_t i = 0; i < modules.linear.size(); ++i) {
            // The experts of a block that predicts further tokens may have kept their 8 bits.
            if (!expertsOf(modules.linear[i].name).empty() && modules.linear[i].stored.bits != 8)
                experts.push_back(i);
        }
        resolution.apply(resolution.addRule("experts", true, narrow.text(), narrow), experts);
    }
    return resolution;
}

RuleResolution resolveMxfp4(const ModelConfig& config, const Modules& modules) {
    RuleResolution resolution(modules, Dialect::NotConverted, {.bits = 4, .groupSize = kMxGroup, .dataType = "float"});
    resolution.setScope([](const LinearLayer& layer) { return layer.isPacked || !expertsOf(layer.name).empty(); });
    ModuleKeys keys(resolution, modules, Transformers);
    excludeListed(keys, config);
    return resolution;
}

std::optional<RuleResolution> resolveModelOpt(const ModelConfig& config, const Modules& modules) {
    const std::string algorithm = modelOptAlgorithm(config);
    const bool isMixed = algorithm == kMixedPrecision;
    const Json& ofLayers = modelOptSetting(config, "quantized_layers");
    const DeclaredScheme defaults = schemeOfAlgorithm(algorithm, integerOf(modelOptSetting(config, "group_size")));
    if (isMixed ? !ofLayers.is_object() || ofLayers.empty() : !defaults.isQuantized())
        return std::nullopt;
    RuleResolution resolution(modules, Dialect::ExcludeModules, defaults);
    setUsualScope(resolution, config, Head::AsStored);
    ModuleKeys keys(resolution, modules, Wildcards);
    excludeListed(keys, config);
    for (auto entry = ofLayers.begin(); isMixed && entry != ofLayers.end(); ++entry) {
        keys.assign(entry.key(), schemeOfAlgorithm(upperCase(wordOf(member(*entry, "quant_algo")).value_or("")),
                                                   integerOf(member(*entry, "group_size"))));
    }
    return resolution;
}

} // namespace ql
