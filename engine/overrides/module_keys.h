#pragma once

#include "engine/overrides/resolution.h"

#include <unordered_set>

namespace ql {

/// Finds the layers that an entry in a config's list of modules means. Such lists have a thousand entries for models of
/// a hundred thousand layers, so an entry is tried only on the layers that share its rarest word.
///
/// Loaders rename modules: they add or drop wrappers such as `model.language_model.`, and servers fuse `q_proj` into
/// `qkv_proj`. An entry that fits a layer only after such a change is a *loose* match.
class ModuleKeys {
public:
    enum class Syntax : uint8_t {
        /// transformers: a pattern for the first words of the name, or the name's end.
        Transformers,
        /// ModelOpt and diffusers: whole words anywhere in the name, with `*` for any text.
        Wildcards,
    };

    ModuleKeys(RuleResolution& resolution, const Modules& modules, Syntax syntax);

    /// Adds a rule that leaves layers unquantized. A loose match counts only for a layer that is stored so: the
    /// quantizer may well have missed it.
    void exclude(const std::string& key);
    /// Adds a rule that gives `scheme` to every layer that `key` matches, also loosely.
    void assign(const std::string& key, const DeclaredScheme& scheme);

private:
    [[nodiscard]] std::optional<size_t> layerNamed(std::string_view key) const;
    [[nodiscard]] std::string strictPattern(std::string_view key) const;
    [[nodiscard]] std::string loosePattern(std::string_view key) const;
    /// The layers that `key` can match; nothing if that may be any.
    std::optional<std::span<const size_t>> candidatesFor(std::string_view key);
    std::vector<size_t> looseMatches(size_t rule, std::string_view key);

    RuleResolution& m_resolution;
    Syntax m_syntax;
    /// These two have the names without their wrappers.
    std::unordered_map<std::string_view, size_t> m_layers;
    std::unordered_set<std::string_view> m_otherModules;
    std::unordered_map<std::string_view, std::vector<size_t>> m_layersWithWord; ///< filled when first needed
};

} // namespace ql
