#pragma once

#include "engine/forward/activations.h"

// How much the error of each single weight of a matrix matters: F in harm = ½ Σ F ΔW². With g the gradient of a token's
// outputs and x its inputs, F is the square of Σ g xᵀ, added up over stretches of tokens. docs/harm.md has the method.
namespace ql {

/// The effects of neighbouring tokens add up, or cancel, before they are squared. Longer stretches leave too few
/// squares for a steady mean.
constexpr int64_t stretchOf(int64_t token) {
    constexpr int64_t kStretchTokens = 64;
    return token / kStretchTokens;
}

/// The exact sums of F over each row and each column. F itself would be as large as the model.
struct Curvature {
    std::vector<float> ofRows;
    std::vector<float> ofColumns;
};

/// That of a rectangle of a matrix.
struct CurvaturePart {
    int64_t firstRow = 0;
    int64_t firstColumn = 0;
    Curvature sums;
};

/// Of the weight of a linear layer. `tokens` has the token of each row of the activations.
Curvature curvatureOfProduct(const Activations& x, const Activations& gradient, std::span<const int64_t> tokens,
                             FloatPool& memory);

/// Of a table from which each token took its row of `rows`. It ends with the last row that any took.
Curvature curvatureOfLookup(std::span<const int64_t> rows, const Activations& gradient,
                            std::span<const int64_t> tokens);

} // namespace ql
