#pragma once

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
    bool operator==(const DeclaredScheme&) const = default;
};

/// One entry of `extra_config` or `dynamic`.
struct Rule {
    std::string key;
    bool isPattern = false;
    std::string settings; ///< "bits 8, group_size 32"
    size_t matches = 0;   ///< linear layers that it reaches
    size_t wins = 0;      ///< those that no other rule takes
    std::string problem;  ///< why loaders skip it

    bool operator==(const Rule&) const = default;
};

struct LayerOverride {
    std::string layer;
    DeclaredScheme declared;
    std::optional<size_t> rule; ///< the winner
    /// A rule gives the layer another scheme than it would have had.
    bool isOverridden = false;
    /// Absent if the layer cannot be read.
    std::optional<int> storedBits;
    std::optional<int64_t> storedGroupSize;

    [[nodiscard]] bool contradictsStorage() const;
    /// In the words of DeclaredScheme::text(); empty if the layer cannot be read.
    [[nodiscard]] std::string storedText() const;
    bool operator==(const LayerOverride&) const = default;
};

/// A quantization config, resolved for every linear layer of its model.
struct Overrides {
    /// "extra_config" or "dynamic"; empty if the model has no config that can be resolved.
    std::string dialect;
    DeclaredScheme defaults;
    std::vector<Rule> rules;           ///< in file order
    std::vector<LayerOverride> layers; ///< in natural order
};

} // namespace ql
