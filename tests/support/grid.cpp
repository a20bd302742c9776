#include "tests/support/grid.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace ql::test {
namespace {

using Square = std::vector<std::vector<double>>;

float cutToF16(float value) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0xFFFFE000);
}

float scaleFor(float peak, int bits) {
    return cutToF16(std::max(peak / static_cast<float>((1 << (bits - 1)) - 1), 0x1p-14F));
}

int8_t codeOf(float value, float scale, int bits) {
    const auto zero = static_cast<float>(1 << (bits - 1));
    return static_cast<int8_t>(std::floor(std::clamp(value / scale + zero + 0.5F, 0.0F, 2 * zero - 1)) - zero);
}

/// Of inputs that follow a few common factors, with GPTQ's usual damping of 1%.
Square madeUpHessian(size_t inputs, uint64_t seed) {
    constexpr size_t kFactors = 24;
    constexpr double kOwnShare = 0.02;
    std::mt19937_64 random(seed);
    std::normal_distribution<double> normal;
    Square loadings(inputs, std::vector<double>(kFactors));
    std::vector<double> sizes;
    for (std::vector<double>& loading : loadings) {
        std::ranges::generate(loading, [&] { return normal(random) / std::sqrt(kFactors); });
        sizes.push_back(std::exp(0.7 * normal(random)));
    }
    Square hessian(inputs, std::vector<double>(inputs));
    double trace = 0;
    for (size_t i = 0; i < inputs; ++i) {
        for (size_t j = 0; j < inputs; ++j)
            hessian[i][j] =
                sizes[i] * sizes[j] *
                std::inner_product(loadings[i].begin(), loadings[i].end(), loadings[j].begin(), i == j ? kOwnShare : 0);
        trace += hessian[i][i];
    }
    for (size_t i = 0; i < inputs; ++i)
        hessian[i][i] += 0.01 * trace / static_cast<double>(inputs);
    return hessian;
}

/// Factors the Hessian as U·D·Uᵀ, from the last input on. Element [i][j], for i < j, is then the share of the error of
/// input i that input j has to make up for.
Square feedbackOf(Square hessian) {
    for (size_t last = hessian.size(); last-- > 0;) {
        for (size_t i = 0; i < last; ++i) {
            const double share = hessian[i][last] / hessian[last][last];
            for (size_t j = 0; j < last; ++j)
                hessian[i][j] -= share * hessian[last][j];
            hessian[i][last] = share;
        }
    }
    return hessian;
}

} // namespace

Grid::Grid(Extent own, const GptqSettings& how)
    : extent(own), settings(how), groups(how.groupSize < 0 ? 1 : ceilDiv(own.cols, how.groupSize)),
      codes(static_cast<size_t>(own.area())), scales(static_cast<size_t>(own.rows * groups)) {
    for (int64_t input = 0; input < extent.cols; ++input)
        groupOf.push_back(static_cast<int32_t>(how.groupSize < 0 ? 0 : input / how.groupSize));
    if (settings.shufflesGroups)
        std::ranges::shuffle(groupOf, std::mt19937(static_cast<unsigned>(extent.cols)));
}

std::vector<float> Grid::decoded() const {
    std::vector<float> values(codes.size());
    for (int64_t row = 0; row < extent.rows; ++row) {
        for (int64_t col = 0; col < extent.cols; ++col)
            values[row * extent.cols + col] =
                static_cast<float>(codes[row * extent.cols + col]) * cutToF16(scales[row * groups + groupOf[col]]);
    }
    return values;
}

Grid roundedPlainly(Extent extent, std::span<const float> values, const GptqSettings& settings) {
    Grid grid(extent, settings);
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float* weights = values.data() + row * extent.cols;
        std::vector<float> peaks(static_cast<size_t>(grid.groups));
        for (int64_t col = 0; col < extent.cols; ++col)
            peaks[grid.groupOf[col]] = std::max(peaks[grid.groupOf[col]], std::abs(weights[col]));
        for (int64_t group = 0; group < grid.groups; ++group)
            grid.scale(row, group) = scaleFor(peaks[group], settings.bits);
        for (int64_t col = 0; col < extent.cols; ++col)
            grid.code(row, col) = codeOf(weights[col], grid.scale(row, grid.groupOf[col]), settings.bits);
    }
    return grid;
}

Grid roundedWithGptq(Extent extent, std::span<const float> values, const GptqSettings& settings, uint64_t seed) {
    const Square feedback = feedbackOf(madeUpHessian(static_cast<size_t>(extent.cols), seed));
    Grid grid = roundedPlainly(extent, values, settings); // for its scales, as with static groups
    for (int64_t row = 0; row < extent.rows; ++row) {
        const std::span<const float> weights = values.subspan(row * extent.cols, extent.cols);
        std::vector<double> targets(weights.begin(), weights.end());
        for (int64_t col = 0; col < extent.cols; ++col) {
            const float scale = grid.scale(row, grid.groupOf[col]);
            grid.code(row, col) = codeOf(static_cast<float>(targets[col]), scale, settings.bits);
            const double error = weights[col] - static_cast<float>(grid.code(row, col)) * scale;
            for (int64_t later = col + 1; later < extent.cols; ++later)
                targets[later] += error * feedback[col][later];
        }
    }
    return grid;
}

uint16_t bitsOfF16(float value) {
    const auto magnitude = std::bit_cast<uint32_t>(std::max(std::abs(value), 0x1p-14F));
    return value == 0 ? 0 : static_cast<uint16_t>((value < 0 ? 0x8000 : 0) | ((magnitude >> 13) - (112 << 10)));
}

} // namespace ql::test
