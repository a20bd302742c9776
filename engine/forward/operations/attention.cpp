#include "engine/forward/operations/attention.h"

#include "engine/core/threads.h"

#include <cmath>

namespace ql {
namespace {

/// Queries go so many at a time: few enough that little is computed above the diagonal, and their scores stay in the
/// cache.
constexpr int64_t kQueryRun = 64;

class Attention final : public Operation {
public:
    Attention(AttentionSettings settings, int64_t keySize, int64_t valueSize)
        : m_settings(std::move(settings)), m_keySize(keySize), m_valueSize(valueSize) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const auto heads = static_cast<size_t>(m_settings.heads);
        const std::vector<float> sinks = sinksOf(pass);
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * heads, [&](size_t task) {
            const Batch::Context& context = contexts[task / heads];
            const Activations weights({kQueryRun, context.length}, pass.memory);
            forEachRun(context, static_cast<int64_t>(task % heads), pass.stop, [&](const Run& run) {
                score(in, run, weights);
                softmax(run, sinks[task % heads], weights);
                multiply(weights.factorAt(0), in[2]->factorAt(run.firstKey, run.keyHead * m_valueSize),
                         {run.queries, m_valueSize, run.keys}, out.tileAt(run.firstQuery, run.head * m_valueSize));
            });
        });
    }

    /// The heads that share keys and values add to the same gradients, and so are one task.
    void backward(const Backflow& flow, Pass& pass) const override {
        const auto keyHeads = static_cast<size_t>(m_settings.keyHeads);
        const std::vector<float> sinks = sinksOf(pass);
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * keyHeads, [&](size_t task) {
            const int64_t firstHead = static_cast<int64_t>(task % keyHeads) * headsPerKey();
            for (int64_t head = firstHead; head < firstHead + headsPerKey(); ++head)
                forEachRun(contexts[task / keyHeads], head, pass.stop,
                           [&](const Run& run) { attendBack(flow, run, sinks[static_cast<size_t>(head)], pass); });
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override {
        return presentAmong({&m_settings.sinks});
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const override {
        const int64_t meanKeys = batch.longestContext() / 2;
        const int64_t seenKeys = (m_settings.window > 0 ? std::min(m_settings.window, meanKeys) : meanKeys) + kQueryRun;
        return {2 * tokens * static_cast<double>(seenKeys * m_settings.heads * (m_keySize + m_valueSize))};
    }

private:
    /// Some queries of one head, and the keys that any of them sees. Both count in tokens of the batch.
    struct Run {
        int64_t head = 0;
        int64_t keyHead = 0;
        int64_t firstQuery = 0;
        int64_t queries = 0;
        int64_t firstKey = 0;
        int64_t keys = 0;
    };

    [[nodiscard]] int64_t headsPerKey() const { return m_settings.heads / m_settings.keyHeads; }

    [[nodiscard]] std::vector<float> sinksOf(const Pass& pass) const {
        return m_settings.sinks ? m_settings.sinks->values(pass)
                                : std::vector(static_cast<size_t>(m_settings.heads), -INFINITY);
    }

    /// The first that `query` sees, of the keys from `earliest` on.
    [[nodiscard]] int64_t firstKeyOf(int64_t query, int64_t earliest) const {
        return m_settings.window > 0 ? std::max(earliest, query + 1 - m_settings.window) : earliest;
    }

    template <class Visit>
    void forEachRun(const Batch::Context& context, int64_t head, const std::stop_token& stop,
                    const Visit& visit) const {
        const int64_t end = context.start + context.length;
        for (int64_t firstQuery = context.start; firstQuery < end; firstQuery += kQueryRun) {
            throwIfCancelled(stop);
            const int64_t queries = std::min(kQueryRun, end - firstQuery);
            const int64_t firstKey = firstKeyOf(firstQuery, context.start);
            visit(Run{head, head / headsPerKey(), firstQuery, queries, firstKey, firstQuery + queries - firstKey});
        }
    }

    /// Fills a row for each query with its scaled and capped scores.
    void score(InputActivations in, const Run& run, const Activations& scores) const {
        multiply(in[0]->factorAt(run.firstQuery, run.head * m_keySize),
                 in[1]->transposedAt(run.firstKey, run.keyHead * m_keySize), {run.queries, run.keys, m_keySize},
                 scores.tileAt(0));
        for (int64_t query = 0; query < run.queries; ++query) {
            const Floats row = scores.features(query, 0, run.keys);
            shiftAndScale(row, 0, m_settings.scale, scores.at(query));
            if (m_settings.scoreCap > 0)
                softCap(row, m_settings.scoreCap, scores.at(query));
        }
    }

    /// Turns scores into weights, which are 0 for the keys that a query does not see.
    void softmax(const Run& run, float sink, const Activations& scores) const {
        for (int64_t query = 0; query < run.queries; ++query) {
            float* row = scores.at(query);
            const std::span seen(row + (firstKeyOf(run.firstQuery + query, run.firstKey) - run.firstKey),
                                 row + (run.firstQuery + query + 1 - run.firstKey));
            const float largest = std::max(maxOf(seen), sink);
            const float total = exponentiate(seen, largest, seen.data()) + std::exp(sink - largest);
            shiftAndScale(seen, 0, 1 / total, seen.data());
            std::fill(row, seen.data(), 0.0F);
            std::fill(seen.data() + seen.size(), row + run.keys, 0.0F);
        }
    }

    void attendBack(const Backflow& flow, const Run& run, float sink, Pass& pass) const {
        const Extent extent{kQueryRun, pass.batch.longestContext()};
        const Activations weights(extent, pass.memory);
        score(flow.in, run, weights);
        const Activations capped = m_settings.scoreCap > 0 ? copyOf(weights, pass.memory) : Activations();
        softmax(run, sink, weights);

        const int64_t outAt = run.head * m_valueSize;
        const int64_t valueAt = run.keyHead * m_valueSize;
        const Factor ofOut = flow.ofOut.factorAt(run.firstQuery, outAt);
        multiply(weights.transposedAt(0), ofOut, {run.keys, m_valueSize, run.queries},
                 flow.ofIn[2]->tileAt(run.firstKey, valueAt), Into::Add);

        const Activations ofScores(extent, pass.memory);
        multiply(ofOut, flow.in[2]->transposedAt(run.firstKey, valueAt), {run.queries, run.keys, m_valueSize},
                 ofScores.tileAt(0));
        for (int64_t query = 0; query < run.queries; ++query) {
            const int64_t token = run.firstQuery + query;
            const Floats row = ofScores.features(query, 0, run.keys);
            // What one key gains in the softmax, the others lose.
            const float mean = dotOf(flow.ofOut.features(token, outAt, m_valueSize), flow.out.at(token, outAt));
            shiftAndScale(row, -mean, m_settings.scale, ofScores.at(query));
            multiplyEach(row, weights.at(query), ofScores.at(query));
            if (m_settings.scoreCap > 0)
                softCapBack(capped.features(query, 0, run.keys), m_settings.scoreCap, ofScores.at(query));
        }

        const int64_t queryAt = run.head * m_keySize;
        const int64_t keyAt = run.keyHead * m_keySize;
        multiply(ofScores.factorAt(0), flow.in[1]->factorAt(run.firstKey, keyAt), {run.queries, m_keySize, run.keys},
                 flow.ofIn[0]->tileAt(run.firstQuery, queryAt), Into::Add);
        multiply(ofScores.transposedAt(0), flow.in[0]->factorAt(run.firstQuery, queryAt),
                 {run.keys, m_keySize, run.queries}, flow.ofIn[1]->tileAt(run.firstKey, keyAt), Into::Add);
    }

    AttentionSettings m_settings;
    int64_t m_keySize;
    int64_t m_valueSize;
};

} // namespace

Value attention(Graph& graph, Value queries, Value keys, Value values, AttentionSettings settings) {
    const int64_t keySize = keys.width / settings.keyHeads;
    const int64_t valueSize = values.width / settings.keyHeads;
    const int64_t width = settings.heads * valueSize;
    return graph.add<Attention>(width, {queries, keys, values}, std::move(settings), keySize, valueSize);
}

} // namespace ql
