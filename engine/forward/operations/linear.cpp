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

/// Decodes some rows of `weight`, on all threads.
Activations decodedRows(const MatrixPtr& weight, const Rect& rows, Pass& pass) {
    constexpr int64_t kRowsPerTask = 4 * kMaxTileRows;
    Activations values({roundUp(rows.rows, kMaxLanes), rows.cols}, pass.memory);
    parallelFor(static_cast<size_t>(ceilDiv(rows.rows, kRowsPerTask)), [&](size_t task) {
        const int64_t first = static_cast<int64_t>(task) * kRowsPerTask;
        const Rect band = Rect{rows.row + first, 0, kRowsPerTask, rows.cols}.clippedTo(rows);
        const auto reader = pass.readers->borrow();
        reader->load(weight, band, pass.stop);
        reader->decode(band, values.tileAt(first));
    });
    return values;
}

} // namespace

void Linear::forward(InputActivations in, const Activations& out, Pass& pass) const {
    const MatrixPtr weight = m_weight.matrix(pass);
    const std::vector<BandTask> tasks = tasksFor(out.tokens(), out.width());
    parallelFor(tasks.size(), [&](size_t index) {
        BandTask task = tasks[index];
        const Tile corner = out.tileAt(task.firstToken, task.firstRow);
        task.firstRow += m_rows.row;
        multiplyBand(*in[0], weight, task, corner, pass);
    });
}

/// Every row of the weight adds to every input's gradient. So the threads decode some rows together, and then share out
/// the tokens and the inputs.
void Linear::backward(const Backflow& flow, Pass& pass) const {
    constexpr int64_t kRowsAtOnce = 2 * kBandRows;
    const MatrixPtr weight = m_weight.matrix(pass);
    const std::vector<BandTask> tasks = tasksFor(flow.out.tokens(), m_rows.cols);
    for (int64_t first = 0; first < m_rows.rows; first += kRowsAtOnce) {
        const Rect rows = Rect{m_rows.row + first, 0, kRowsAtOnce, m_rows.cols}.clippedTo(m_rows);
        const Activations values = decodedRows(weight, rows, pass);
        parallelFor(tasks.size(), [&](size_t index) {
            throwIfCancelled(pass.stop);
            const auto [firstToken, tokens, firstInput, inputs] = tasks[index];
            multiply(flow.ofOut.factorAt(firstToken, first), values.factorAt(0, firstInput),
                     {tokens, inputs, rows.rows}, flow.ofIn[0]->tileAt(firstToken, firstInput), Into::Add);
        });
    }
}

std::optional<CurvaturePart> Linear::curvature(const Backflow& flow, Pass& pass) const {
    return CurvaturePart{m_rows.row, 0, curvatureOfProduct(*flow.in[0], flow.ofOut, flow.tokens, pass.memory)};
}

Cost Linear::cost(double tokens, const Batch& /*batch*/) const {
    return {linearFlops({m_rows.rows, m_rows.cols}, tokens)};
}

Value linear(Graph& graph, Value x, Parameter weight) {
    const int64_t outputs = weight.extent.rows;
    return graph.add<Linear>(outputs, {x}, std::move(weight), 0, outputs);
}

void multiplyBand(const Activations& x, const MatrixPtr& weight, const BandTask& task, Tile out, Pass& pass) {
    const auto reader = pass.readers->borrow();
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
