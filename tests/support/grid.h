#pragma once

#include "engine/core/shape.h"

#include <span>

// Symmetric integer quantization for tests, before it is packed into any format. Shares no code with the engine.
namespace ql::test {

struct GptqSettings {
    int bits = 4;
    int64_t groupSize = 128; ///< -1 for whole rows
    bool shufflesGroups = false;
};

/// A layer of [outputs, inputs] as signed codes, with a scale for each group of each row.
struct Grid {
    Grid(Extent own, const GptqSettings& how);

    [[nodiscard]] int8_t& code(int64_t row, int64_t col) { return codes[row * extent.cols + col]; }
    [[nodiscard]] float& scale(int64_t row, int64_t group) { return scales[row * groups + group]; }
    [[nodiscard]] std::vector<float> decoded() const;

    Extent extent;
    GptqSettings settings;
    int64_t groups;
    std::vector<int32_t> groupOf; ///< each input
    std::vector<int8_t> codes;
    std::vector<float> scales; ///< they are stored in f16
};

/// Rounds each weight to its nearest level.
Grid roundedPlainly(Extent extent, std::span<const float> values, const GptqSettings& settings);

/// GPTQ (Frantar et al., 2022): rounds input by input, and makes up for each error in the inputs that follow. The
/// calibration is made up from `seed`: inputs that are strongly correlated, and differ widely in size.
Grid roundedWithGptq(Extent extent, std::span<const float> values, const GptqSettings& settings, uint64_t seed);

/// Cuts off what f16 cannot hold. For 0, and for numbers in its normal range.
uint16_t bitsOfF16(float value);

} // namespace ql::test
