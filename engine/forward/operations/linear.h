#pragma once

#include "engine/forward/graph.h"

namespace ql {

/// x Wᵀ + bias, for x [tokens, inputs] and W [outputs, inputs].
Value linear(Graph& graph, Value x, Parameter weight, std::optional<Parameter> bias = {});

/// The most outputs that multiplyBand() should be given at once.
constexpr int64_t kBandRows = 256;

/// One thread's share of a linear layer: some tokens through some rows of its weight.
struct BandTask {
    int64_t firstToken = 0;
    int64_t tokens = 0;
    int64_t firstRow = 0;
    int64_t rows = 0;
};

/// Reads and decodes the task's rows of `weight`, and writes their outputs from the corner of `out` on.
void multiplyBand(const Activations& x, const MatrixPtr& weight, const BandTask& task, Tile out, Pass& pass);

/// Of a product with a weight of this extent.
double linearFlops(Extent weight, double tokens);

} // namespace ql
