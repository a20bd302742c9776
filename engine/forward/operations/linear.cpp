#include "engine/forward/operations/linear.h"

#include "engine/core/threads.h"
#include "engine/matrix/tiles.h"

namespace ql {
namespace {

/// So many inputs of a band are decoded at a time, which then stay in the cache.
constexpr int64_t kPieceCols = 3 * kTileCols;

/// The cut follows from the shapes alone, and so the results do not depend on the number of threads.
std::vector<BandTask> tasksFor(int64_t tokens, int64_t outputs) {
    constexpr int64_t kLeastTasks = 6;
    // Each share of the tokens decodes its band again, which so many tokens make up for.
    constexpr int64_t kLeastTokens = 512;
    const int64_t bands = ceilDiv(outputs, kBandRows);
    const int64_t bandRows = roundUp(ceilDiv(outputs, bands), kMaxTileRows);
    const int64_t shares = std::min(ceilDiv(kLeastTasks, bands), ceilDiv(tokens, kLeastTokens));
    const int64_t shareTokens = ceilDiv(tokens, shares);
    std::vector<BandTask> tasks;
    for (int64_t row = 0; row < outputs; row += bandRows) {
        for (int64_t token = 0; token < tokens; token += shareTokens)
            tasks.push_back({token, std::min(shareTokens, tokens - token), row, std::min(bandRows, outputs - row)});
    }
    return tasks;
}

class Linear final : public Operation {
public:
    Linear(Parameter weight, std::optional<Parameter> bias) : m_weight(std::move(weight)), m_bias(std::move(bias)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const MatrixPtr weight = m_weight.open();
        const std::vector<float> bias = m_bias ? m_bias->values(pass.stop) : std::vector<float>();
        const std::vector<BandTask> tasks = tasksFor(out.tokens(), out.width());
        parallelFor(tasks.size(), [&](size_t index) {
            const BandTask& task = tasks[index];
            multiplyBand(*in[0], weight, task, out.tileAt(task.firstToken, task.firstRow), pass);
            for (int64_t token = task.firstToken; m_bias && token < task.firstToken + task.tokens; ++token)
                addScaled(out.features(token, task.firstRow, task.rows), bias.data() + task.firstRow, 1,
                          out.at(token, task.firstRow));
        });
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& /*batch*/) const override {
        return {linearFlops(m_weight.extent, tokens)};
    }

private:
    Parameter m_weight;
    std::optional<Parameter> m_bias;
};

} // namespace

Value linear(Graph& graph, Value x, Parameter weight, std::optional<Parameter> bias) {
    const int64_t outputs = weight.extent.rows;
    return graph.add<Linear>(outputs, {x}, std::move(weight), std::move(bias));
}

void multiplyBand(const Activations& x, const MatrixPtr& weight, const BandTask& task, Tile out, Pass& pass) {
    const auto reader = pass.readers.borrow();
    const Rect band{task.firstRow, 0, task.rows, x.width()};
    reader->load(weight, band, pass.stop);
    for (int64_t col = 0; col < band.cols; col += kPieceCols) {
        throwIfCancelled(pass.stop);
        const Rect piece = Rect{band.row, col, band.rows, kPieceCols}.clippedTo(band);
        multiply(x.factorAt(task.firstToken, col), reader->decodeTransposed(piece),
                 {task.tokens, piece.rows, piece.cols}, out, col == 0 ? Into::Replace : Into::Add);
    }
}

double linearFlops(Extent weight, double tokens) {
    constexpr double kFlopsToDecodeWeight = 100;
    return static_cast<double>(weight.area()) * (2 * tokens + kFlopsToDecodeWeight);
}

} // namespace ql
