#pragma once

#include "engine/forward/graph.h"

namespace ql {

/// x Wᵀ, for x [tokens, inputs] and some rows of W [outputs, inputs].
class Linear final : public Operation {
public:
    Linear(Parameter weight, int64_t firstRow, int64_t rows)
        : m_weight(std::move(weight)), m_rows{firstRow, 0, rows, m_weight.extent.cols} {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override;
    void backward(const Backflow& flow, Pass& pass) const override;
    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return {&m_weight}; }
    [[nodiscard]] std::optional<CurvaturePart> curvature(const Backflow& flow, Pass& pass) const override;
    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const override;

private:
    Parameter m_weight;
    Rect m_rows;
};

/// With all rows of `weight`.
Value linear(Graph& graph, Value x, Parameter weight);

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
