#include "engine/forward/curvature.h"

#include "engine/core/threads.h"

#include <map>

namespace ql {
namespace {

/// Consecutive rows of activations.
struct Stretch {
    int64_t first = 0;
    int64_t count = 0;
};

std::vector<Stretch> stretchesOf(std::span<const int64_t> tokens) {
    std::vector<Stretch> stretches;
    for (size_t row = 0; row < tokens.size(); ++row) {
        if (row == 0 || stretchOf(tokens[row]) != stretchOf(tokens[row - 1]))
            stretches.push_back({static_cast<int64_t>(row), 0});
        ++stretches.back().count;
    }
    return stretches;
}

/// For each feature of `own`, the sum of (Σ own × other)² over the features of `other`. With K the products of the
/// tokens of `other` with each other, that is the diagonal of ownᵀ K own, which takes far less than the whole matrix.
std::vector<float> sumsOver(const Activations& other, const Activations& own, const Stretch& stretch,
                            FloatPool& memory) {
    const auto [first, count] = stretch;
    const Activations likeness({count, count}, memory);
    multiply(other.factorAt(first), other.transposedAt(first), {count, count, other.width()}, likeness.tileAt(0));
    const Activations mixed({count, own.width()}, memory);
    multiply(likeness.factorAt(0), own.factorAt(first), {count, own.width(), count}, mixed.tileAt(0));
    std::vector<float> sums(static_cast<size_t>(own.width()));
    for (int64_t row = 0; row < count; ++row)
        addProducts(mixed.row(row), own.at(first + row), sums.data());
    return sums;
}

} // namespace

Curvature curvatureOfProduct(const Activations& x, const Activations& gradient, std::span<const int64_t> tokens,
                             FloatPool& memory) {
    const std::vector<Stretch> stretches = stretchesOf(tokens);
    std::vector<Curvature> ofStretch(stretches.size());
    parallelFor(stretches.size(), [&](size_t index) {
        ofStretch[index] = {sumsOver(x, gradient, stretches[index], memory),
                            sumsOver(gradient, x, stretches[index], memory)};
    });
    Curvature total = std::move(ofStretch.front());
    for (const Curvature& later : std::span(ofStretch).subspan(1)) {
        addTo(later.ofRows, 1, total.ofRows.data());
        addTo(later.ofColumns, 1, total.ofColumns.data());
    }
    return total;
}

Curvature curvatureOfLookup(std::span<const int64_t> rows, const Activations& gradient,
                            std::span<const int64_t> tokens) {
    const auto width = static_cast<size_t>(gradient.width());
    Curvature total{std::vector<float>(static_cast<size_t>(std::ranges::max(rows) + 1)), std::vector<float>(width)};
    for (const Stretch& stretch : stretchesOf(tokens)) {
        std::map<int64_t, std::vector<float>> gradientOfRow;
        for (int64_t token = stretch.first; token < stretch.first + stretch.count; ++token) {
            std::vector<float>& sum = gradientOfRow.try_emplace(rows[static_cast<size_t>(token)], width).first->second;
            addTo(gradient.row(token), 1, sum.data());
        }
        for (const auto& [row, sum] : gradientOfRow) {
            total.ofRows[static_cast<size_t>(row)] += dotOf(sum, sum.data());
            addProducts(sum, sum.data(), total.ofColumns.data());
        }
    }
    return total;
}

} // namespace ql
