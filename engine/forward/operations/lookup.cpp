#include "engine/forward/operations/lookup.h"

#include "engine/core/threads.h"
#include "engine/matrix/patch.h"

namespace ql {
namespace {

class Lookup final : public Operation {
public:
    Lookup(Parameter table, LookupKey key, int64_t firstColumn)
        : m_table(std::move(table)), m_key(key), m_firstColumn(firstColumn) {}

    void forward(InputActivations /*in*/, const Activations& out, Pass& pass) const override {
        // Each row is read once, and in the order of the file.
        std::map<int64_t, std::vector<int64_t>> tokensByRow;
        for (int64_t token = 0; token < out.tokens(); ++token)
            tokensByRow[rowOf(token, pass.batch)].push_back(token);
        const std::vector<std::pair<int64_t, std::vector<int64_t>>> rows(tokensByRow.begin(), tokensByRow.end());
        const MatrixPtr table = m_table.matrix(pass);
        parallelFor(rows.size(), [&](size_t index) {
            throwIfCancelled(pass.stop);
            const auto& [row, tokens] = rows[index];
            const Patch values(table, {row, m_firstColumn, 1, out.width()}, pass.stop);
            for (const int64_t token : tokens)
                std::ranges::copy(values.values(), out.at(token));
        });
    }

    /// It has no input.
    void backward(const Backflow& /*flow*/, Pass& /*pass*/) const override {}

    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return {&m_table}; }

    [[nodiscard]] std::optional<CurvaturePart> curvature(const Backflow& flow, Pass& pass) const override {
        std::vector<int64_t> rows;
        rows.reserve(flow.tokens.size());
        for (const int64_t token : flow.tokens)
            rows.push_back(rowOf(token, pass.batch));
        return CurvaturePart{0, m_firstColumn, curvatureOfLookup(rows, flow.ofOut, flow.tokens)};
    }

private:
    [[nodiscard]] int64_t rowOf(int64_t token, const Batch& batch) const {
        const auto index = static_cast<size_t>(token);
        return m_key == LookupKey::Token ? batch.tokens()[index] : batch.positions()[index];
    }
    Parameter m_table;
    LookupKey m_key;
    int64_t m_firstColumn;
};

} // namespace

Value lookUp(Graph& graph, Parameter table, LookupKey key, int64_t firstColumn, int64_t width) {
    return graph.add<Lookup>(width, {}, std::move(table), key, firstColumn);
}

} // namespace ql
