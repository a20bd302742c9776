#pragma once

#include "engine/core/rect.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace ql {

enum class Quantizer : uint8_t { AutoRound, AutoRoundAsymmetric, LlamaCpp, LlmCompressor };

constexpr auto kQuantizerNames =
    std::to_array<std::string_view>({"auto-round", "auto-round-asym", "llama.cpp", "llm-compressor"});

/// In any letter case. Throws Error.
Quantizer quantizerNamed(std::string_view name);

constexpr std::string_view nameOf(Quantizer quantizer) {
    return kQuantizerNames.at(static_cast<size_t>(quantizer));
}

constexpr bool isAutoRound(Quantizer quantizer) {
    return quantizer == Quantizer::AutoRound || quantizer == Quantizer::AutoRoundAsymmetric;
}

/// How a type rounds a group of weights to its nearest levels.
struct Rounding {
    static constexpr int64_t kWholeRow = 0;
    enum class Grid : uint8_t {
        None,
        FullRange,  ///< the weight of largest magnitude gets the lowest code
        Symmetric,  ///< the lowest code is unused
        Straddling, ///< the largest magnitude lies half a step beyond the highest code
        ZeroPoint,  ///< from minimum to maximum, with 0 on a level
        Minimum,    ///< from minimum to maximum
        NonLinear,  ///< ggml's 16 levels
    };

    /// When the quantizer tries other scales than the range gives, and keeps the best.
    enum class Search : uint8_t { Never, WithImportance, Always };

    Grid grid = Grid::None;
    int64_t group = 32;
    Search search = Search::Never;
    /// The scales of 256 weights are themselves rounded to so many steps; 0 if they are not.
    int scaleSteps = 0;
    /// For a type that rounds several weights at once, which this grid stands in for.
    struct Codebook {
        /// Its RMS error over that of the grid.
        float errorFactor = 1;
        /// ggml multiplies the scales by this when it stores them.
        float gain = 1;
    };
    std::optional<Codebook> codebook;

    [[nodiscard]] bool searches(bool hasImportance) const {
        return search == Search::Always || (search == Search::WithImportance && hasImportance);
    }
};

/// Something that a quantizer can make of a layer.
struct PlanType {
    std::string name;   ///< "W4G128" or "Q4_K"
    std::string format; ///< the Scheme::name() of the result
    int bits = 16;
    Rounding rounding;
    int64_t rowMultiple = 1;
    /// Bytes for so many weights of a row, or for all of it.
    int64_t blockWeights = 1;
    double blockBytes = 2;
    /// The quantizer refuses it for a tensor that the importance matrix lacks.
    bool needsImportance = false;

    [[nodiscard]] bool isQuantized() const { return rounding.grid != Rounding::Grid::None; }
    [[nodiscard]] uint64_t bytesOf(Extent extent) const;
};

/// An index into typesOf().
using TypeId = uint8_t;
/// A bit for each type.
using TypeSet = uint32_t;
constexpr bool holds(TypeSet types, size_t type) {
    return (types >> type & 1) != 0;
}

constexpr TypeSet only(size_t type) {
    return TypeSet{1} << type;
}

/// The last one is unquantized.
const std::vector<PlanType>& typesOf(Quantizer quantizer);
/// In any letter case. Throws Error.
TypeId typeNamed(Quantizer quantizer, std::string_view name);

} // namespace ql
