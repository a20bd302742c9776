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
    /// The layer's inputs are quantized too, by a scale that was calibrated and is stored beside the weight.
    bool hasInputScale = false;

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

enum class Server : uint8_t { Vllm, Sglang };
constexpr auto kServerNames = std::to_array<std::string_view>({"vLLM", "SGLang"});

constexpr std::string_view serverName(Server server) {
    return kServerNames.at(static_cast<size_t>(server));
}

/// What a server makes of a layer, where the config's own loader makes something else of it.
struct ServerReading {
    Server server = Server::Vllm;
    /// Absent if the server finds the members of the layer's fused group at odds, and stops.
    std::optional<DeclaredScheme> scheme;

    bool operator==(const ServerReading&) const = default;
};

/// A setting for which a server has no kernel, so that it refuses the model however sound that is.
struct Refusal {
    enum class Setting : uint8_t { PackingFormat, DataType, Scheme, ActivationOrder, Algorithm };

    Server server = Server::Vllm;
    Setting setting = Setting::PackingFormat;
    std::string value;

    /// "vLLM refuses the packing format auto_round".
    [[nodiscard]] std::string text() const;
    bool operator==(const Refusal&) const = default;
};
constexpr auto kRefusedSettingNames =
    std::to_array<std::string_view>({"packing-format", "data-type", "scheme", "activation-order", "algorithm"});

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
    /// The tensors, such as `input_scale`, that its scheme needs and that it lacks while layers like it have them.
    std::vector<std::string> missingCompanions;
    /// Only of the servers that disagree with `declared`.
    std::vector<ServerReading> readings;
    /// How the members of its fused group differ; empty if they do not.
    std::string fusedConflict;

    [[nodiscard]] bool contradictsStorage() const;
    [[nodiscard]] bool troublesServers() const { return !readings.empty() || !fusedConflict.empty(); }
    /// Empty if the layer cannot be read.
    [[nodiscard]] std::optional<DeclaredScheme> stored() const;
    /// One server's reading in words; empty if it agrees with `declared`.
    [[nodiscard]] std::string textOf(Server server) const;
    /// All of the servers' troubles, in words.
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
    NotConverted,
    IgnoredLayers,
    SkipModules,
    ExcludeModules,
};
/// The config's own key, where there is one.
constexpr auto kDialectNames = std::to_array<std::string_view>(
    {"", "stored types", "extra_config", "dynamic", "config_groups", "quantization", "modules_to_not_convert",
     "ignored_layers", "llm_int8_skip_modules", "exclude_modules"});

/// A quantization config, resolved for every linear layer of its model.
struct Overrides {
    Dialect dialect = Dialect::None;
    /// The config's `quant_method`; empty if it names none.
    std::string method;
    DeclaredScheme defaults;
    std::vector<Rule> rules;           ///< in file order
    std::vector<LayerOverride> layers; ///< in natural order
    /// The config came without its model, so only the layers that it names are known.
    bool isPartial = false;
    /// Loaders learn from the config alone how these layers are packed, and config.json does not tell them.
    bool lacksConfig = false;
    std::vector<Refusal> refusals;
};

} // namespace ql
