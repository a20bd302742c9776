#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ql {

/// What a config declares for a layer.
struct DeclaredScheme {
    static constexpr int kUnquantizedBits = 16;

    int bits = kUnquantizedBits;
    std::optional<int64_t> groupSize;
    std::optional<bool> symmetric;
    std::string dataType;

    [[nodiscard]] bool isQuantized() const { return bits < kUnquantizedBits; }
    /// "4-bit, group 128, symmetric" or "unquantized".
    [[nodiscard]] std::string text() const;
    /// "4-bit g128", or a stored type's own name.
    [[nodiscard]] std::string brief() const;
    /// Equal in all that a kernel cares about.
    [[nodiscard]] bool loadsLike(const DeclaredScheme& other) const;
    bool operator==(const DeclaredScheme&) const = default;
};

/// What there is to say of a rule. Those from Overreaching on deserve a look.
enum class Verdict : uint8_t {
    Fine,
    Harmless, ///< it keeps at 16 bits what stays unquantized anyway
    Unknown,  ///< without the model, nothing shows what it matches
    Overreaching,
    Shadowed,
    Dead,
    Invalid
};

constexpr auto kVerdictNames =
    std::to_array<std::string_view>({"fine", "harmless", "unknown", "overreaching", "shadowed", "dead", "invalid"});

/// One entry of a config's overrides.
struct Rule {
    std::string key;
    bool isPattern = false;
    std::string settings; ///< "bits 8, group_size 32"
    size_t matches = 0;   ///< linear layers that it reaches
    size_t wins = 0;      ///< those that no other rule takes
    std::string problem;  ///< why loaders skip it
    /// Its pattern took too long, or was not tried because others had. Only resolving needs this.
    bool ranAway = false;
    Verdict verdict = Verdict::Fine;
    std::string remark; ///< the reason for the verdict
    /// The pattern that auto-round wrote this name for.
    std::optional<size_t> expandedFrom;
    /// What the layers that it wins take, less what they would take without it.
    std::optional<int64_t> costBytes;

    bool operator==(const Rule&) const = default;
};

struct LayerOverride {
    std::string layer;
    DeclaredScheme declared;
    std::optional<size_t> rule; ///< the winner
    std::vector<size_t> losers;
    /// A rule gives the layer another scheme than it would have had.
    bool isOverridden = false;
    /// Absent if the layer cannot be read.
    std::optional<int> storedBits;
    std::optional<int64_t> storedGroupSize;
    /// What these servers make of the layer; empty where they agree with `declared`.
    std::string inVllm;
    std::string inSglang;
    /// How the members of its fused group differ; empty if they do not.
    std::string fusedConflict;

    [[nodiscard]] bool contradictsStorage() const;
    [[nodiscard]] bool troublesServers() const {
        return !inVllm.empty() || !inSglang.empty() || !fusedConflict.empty();
    }
    /// Empty if the layer cannot be read.
    [[nodiscard]] std::optional<DeclaredScheme> stored() const;
    /// All three of the servers' troubles, in words.
    [[nodiscard]] std::string serversText() const;
    bool operator==(const LayerOverride&) const = default;
};

/// Where a config keeps its rules.
enum class Dialect : uint8_t {
    None, ///< the model is not quantized
    /// The config has no rules that are understood, so the model's mix of types is shown as rules.
    StoredTypes,
    ExtraConfig,
    Dynamic,
    ConfigGroups,
    Mlx,
    Awq,
};
/// The config's own key, where there is one.
constexpr auto kDialectNames = std::to_array<std::string_view>(
    {"", "stored types", "extra_config", "dynamic", "config_groups", "quantization", "modules_to_not_convert"});

/// A quantization config, resolved for every linear layer of its model.
struct Overrides {
    Dialect dialect = Dialect::None;
    DeclaredScheme defaults;
    std::vector<Rule> rules;           ///< in file order
    std::vector<LayerOverride> layers; ///< in natural order
    /// The config came without its model, so only the layers that it names are known.
    bool isPartial = false;
    /// Why servers refuse the whole model.
    std::vector<std::string> warnings;
};

} // namespace ql
