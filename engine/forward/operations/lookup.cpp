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
        for (int64_t token = 0; token < out.tokens(); ++token) {
            const auto index = static_cast<size_t>(token);
            tokensByRow[m_key == LookupKey::Token ? pass.batch.tokens()[index] : pass.batch.positions()[index]]
                .push_back(token);
        }
        const std::vector<std::pair<int64_t, std::vector<int64_t>>> rows(tokensByRow.begin(), tokensByRow.end());
        const MatrixPtr table = m_table.open();
        parallelFor(rows.size(), [&](size_t index) {
            throwIfCancelled(pass.stop);
            const auto& [row, tokens] = rows[index];
            const Patch values(table, {row, m_firstColumn, 1, out.width()}, pass.stop);
            for (const int64_t token : tokens)
                std::ranges::copy(values.values(), out.at(token));
        });
    }

private:
    Parameter m_table;
    LookupKey m_key;
    int64_t m_firstColumn;
};

} // namespace

Value lookUp(Graph& graph, Parameter table, LookupKey key, int64_t firstColumn, int64_t width) {
    return graph.add<Lookup>(width, {}, std::move(table), key, firstColumn);
}

} // namespace ql
