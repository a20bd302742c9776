#include "engine/overrides/module_keys.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/fusion.h"
#include "engine/overrides/wildcard.h"

#include <ranges>

namespace ql {
namespace {

constexpr std::string_view kEndOfWord = R"((?:(?<=\.)|(?=\.|$)))";
constexpr std::string_view kAnyWords = R"((?:.*\.)?)";

std::string_view unwrapped(std::string_view name) {
    return NameTables::builtIn().unwrapped(name);
}

bool isWord(std::string_view text) {
    const auto isOfWord = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !text.empty() && std::ranges::all_of(text, isOfWord);
}

/// The layers that servers fuse into a module of this name.
std::vector<std::string_view> membersOf(std::string_view fusedWord) {
    std::vector<std::string_view> members;
    for (const Fusion& fusion : fusions()) {
        if (std::ranges::contains(fusion.names, fusedWord))
            members.append_range(fusion.members);
    }
    return members;
}

} // namespace

ModuleKeys::ModuleKeys(RuleResolution& resolution, const Modules& modules, Syntax syntax)
    : m_resolution(resolution), m_syntax(syntax) {
    for (size_t i = 0; i < modules.linear.size(); ++i)
        m_layers.emplace(unwrapped(modules.linear[i].name), i);
    for (const std::string& name : modules.others)
        m_otherModules.insert(unwrapped(name));
}

std::optional<size_t> ModuleKeys::layerNamed(std::string_view key) const {
    const auto found = m_layers.find(unwrapped(key));
    return found == m_layers.end() ? std::nullopt : std::optional(found->second);
}

std::string ModuleKeys::strictPattern(std::string_view key) const {
    if (m_syntax == Syntax::Wildcards)
        return concat(kAnyWords, patternOfWildcard(key), kEndOfWord);
    return concat("(?:", key, ")", kEndOfWord, "|.*", Pattern::literal(key), "$");
}

std::string ModuleKeys::loosePattern(std::string_view key) const {
    // Without its wrapper, `model.*` would mean more than it did.
    std::string_view core = isWord(unwrapped(key).substr(0, 1)) ? unwrapped(key) : key;
    std::string members;
    if (const std::string_view last = lastWordOf(core); !membersOf(last).empty()) {
        members = concat("(?:", last, "|", join(membersOf(last), "|"), ")");
        core.remove_suffix(last.size());
    }
    const std::string anyWrappers = concat("(?:(?:", join(NameTables::builtIn().wrappers, "|"), R"()\.)*)");
    // A fused name without a wrapper, such as `mlp.gate_up_proj`, may be the end of a name.
    const bool hasWrapper = unwrapped(key) != key;
    const std::string start = hasWrapper || members.empty() ? anyWrappers : std::string(kAnyWords);
    const std::string middle = m_syntax == Syntax::Wildcards ? patternOfWildcard(core) : std::string(core);
    return concat(start, "(?:", middle, members, ")", kEndOfWord, "|", strictPattern(key));
}

std::optional<std::span<const size_t>> ModuleKeys::candidatesFor(std::string_view key) {
    const std::vector<std::string_view> words = split(unwrapped(key), '.');
    const bool isRegex = m_syntax == Syntax::Transformers && !std::ranges::all_of(words, isWord);
    if (isRegex || words.size() < 2)
        return std::nullopt;
    if (m_layersWithWord.empty()) {
        for (const auto& [index, layer] : std::views::enumerate(m_resolution.layers())) {
            for (const std::string_view word : split(layer.name, '.')) {
                std::vector<size_t>& layers = m_layersWithWord[word];
                if (layers.empty() || std::cmp_not_equal(layers.back(), index))
                    layers.push_back(static_cast<size_t>(index));
            }
        }
    }
    std::optional<std::span<const size_t>> fewest;
    // The first word may be only the end of one.
    for (const std::string_view word : words | std::views::drop(1)) {
        if (!isWord(word) || !membersOf(word).empty())
            continue;
        const auto found = m_layersWithWord.find(word);
        if (found == m_layersWithWord.end())
            return std::span<const size_t>();
        if (!fewest || found->second.size() < fewest->size())
            fewest = found->second;
    }
    return fewest;
}

std::vector<size_t> ModuleKeys::looseMatches(size_t rule, std::string_view key) {
    if (const std::optional<size_t> layer = layerNamed(key))
        return {*layer};
    if (m_otherModules.contains(unwrapped(key)))
        return {};
    return m_resolution.search(rule, loosePattern(key), Pattern::Anchor::AtStart, candidatesFor(key));
}

void ModuleKeys::exclude(const std::string& key) {
    const bool isName = layerNamed(key) || m_otherModules.contains(unwrapped(key));
    const size_t rule = m_resolution.addRule(key, !isName, "not quantized", m_resolution.unquantized());
    std::vector<size_t> hits = looseMatches(rule, key);
    const auto isPacked = [&](size_t layer) { return m_resolution.layers()[layer].isPacked; };
    if (!isName && std::ranges::any_of(hits, isPacked)) {
        const std::vector<size_t> strict =
            m_resolution.search(rule, strictPattern(key), Pattern::Anchor::AtStart, hits);
        std::erase_if(hits, [&](size_t hit) { return isPacked(hit) && !std::ranges::binary_search(strict, hit); });
    }
    m_resolution.apply(rule, hits);
}

void ModuleKeys::assign(const std::string& key, const DeclaredScheme& scheme) {
    const bool isName = layerNamed(key).has_value();
    const size_t rule = m_resolution.addRule(key, !isName, scheme.text(), scheme);
    // Servers give all of a block's experts the scheme of any entry among them, such as `experts.gate_up_proj`.
    const std::string_view experts = isName ? "" : expertsOf(key);
    m_resolution.apply(rule, looseMatches(rule, experts.empty() ? key : experts));
}

} // namespace ql
