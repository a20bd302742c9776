#pragma once

#include "engine/core/pattern.h"
#include "engine/overrides/fusion.h"
#include "engine/overrides/resolver.h"

#include <functional>
#include <unordered_map>

// A model as vLLM and SGLang see it, and what their ways of reading a config have in common.
namespace ql {

/// What a server asks its quantization config about.
struct ServedModule {
    enum class Kind : uint8_t { Single, Head, Fused, Experts };

    Kind kind = Kind::Single;
    /// The server's own name for it: `model.layers.0.self_attn.qkv_proj`, `model.layers.0.mlp.experts`.
    std::string name;
    /// The checkpoint's layers that it is loaded from.
    std::vector<const LinearLayer*> members;
    /// What it gets from a list of exclusions that leaves it quantized.
    DeclaredScheme quantized;

    [[nodiscard]] std::vector<std::string> memberNames() const;
};

/// Absent if the server finds the module's members at odds, and stops.
using ModuleScheme = std::optional<DeclaredScheme>;
/// Throws Error if a pattern runs away.
using ModuleReader = std::function<ModuleScheme(const ServedModule&)>;

struct ServerView {
    const ModelConfig& config;
    const std::vector<LinearLayer>& layers;
    /// As the config's own loader resolves them.
    const Overrides& overrides;

    /// Servers translate a config's names of blocks into their own. This gives `keys` the wrappers of the checkpoint's
    /// names, which stand for the servers' here.
    [[nodiscard]] std::vector<std::string> respelled(std::vector<std::string> keys) const;
};

/// The first setting at which the server stops. The caller fills in the server.
std::optional<Refusal> vllmRefusal(const ServerView& view);
std::optional<Refusal> sglangRefusal(const ServerView& view);
/// Empty for a method whose reading is not known. It refers to what `view` refers to.
ModuleReader vllmReader(const ServerView& view);
ModuleReader sglangReader(const ServerView& view);

/// The answer that all of `names` give, or nothing if they differ.
template <class Ask>
auto unanimous(const std::vector<std::string>& names, const Ask& ask) -> std::optional<decltype(ask(names.front()))> {
    auto first = ask(names.front());
    for (size_t i = 1; i < names.size(); ++i) {
        if (ask(names[i]) != first)
            return std::nullopt;
    }
    return first;
}

/// The module's scheme from whether it is excluded, which is absent if its members disagree.
ModuleScheme schemeUnless(std::optional<bool> isExcluded, const ServedModule& module);

/// Marlin, the kernel of both servers for GPTQ's packing, takes symmetric codes of 4 and 8 bits.
bool suitsMarlin(const DeclaredScheme& scheme);
/// The default scheme, or else the first layer's, that does not suit it.
std::optional<Refusal> marlinRefusal(const ServerView& view);
/// The scheme of the first quantized layer that `isRefused` holds for.
std::optional<Refusal> refusedScheme(const ServerView& view, bool (*isRefused)(const LayerOverride&));

/// Both take a key of `extra_config` for a pattern only if it has one of these characters, and not for its dots.
bool hasPatternCharacters(std::string_view key);
/// An entry of `extra_config`, or null, laid over what a module gets that is inside or outside the quantized blocks.
DeclaredScheme schemeOfEntry(const DeclaredScheme& defaults, const Json* entry, bool isInBlocks);

/// One entry of GPTQ's `dynamic`. Both servers keep the order of the file, where GPTQModel puts exclusions first.
struct DynamicRule {
    Pattern pattern;
    DeclaredScheme scheme;
};
std::vector<DynamicRule> dynamicRulesOf(const ServerView& view);

/// The `ignore` list or the targets of compressed-tensors, of which both servers take the first in the file that fits.
class TargetList {
public:
    explicit TargetList(const std::vector<std::string>& keys);

    [[nodiscard]] std::optional<size_t> firstNaming(const std::string& module) const;
    [[nodiscard]] std::optional<size_t> firstPatternFor(std::string_view module) const;
    [[nodiscard]] std::optional<size_t> firstFor(const std::string& module) const;

private:
    std::unordered_map<std::string, size_t> m_names;
    std::vector<std::pair<size_t, Pattern>> m_patterns;
};

/// A config of compressed-tensors.
struct ServedGroups {
    TargetList ignored;
    TargetList targets;
    std::vector<DeclaredScheme> schemes; ///< of each target
    std::optional<DeclaredScheme> ofLinear;

    /// Nothing if it targets classes that headers cannot tell.
    static std::optional<ServedGroups> of(const ServerView& view);
    /// The scheme of the first target that fits the name.
    [[nodiscard]] std::optional<DeclaredScheme> schemeFor(const std::string& module) const;
};

/// `a.b.c` gives `b.c` and `c`.
std::vector<std::string> endingsOf(std::string_view name);

} // namespace ql
