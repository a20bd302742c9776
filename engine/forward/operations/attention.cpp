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
        const std::vector<float> sinks =
            m_settings.sinks ? m_settings.sinks->values(pass.stop) : std::vector(heads, -INFINITY);
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * heads, [&](size_t task) {
            const Head head{static_cast<int64_t>(task % heads), sinks[task % heads]};
            attend(in, out, contexts[task / heads], head, pass);
        });
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& batch) const override {
        const int64_t meanKeys = batch.longestContext() / 2;
        const int64_t seenKeys = (m_settings.window > 0 ? std::min(m_settings.window, meanKeys) : meanKeys) + kQueryRun;
        return {2 * tokens * static_cast<double>(seenKeys * m_settings.heads * (m_keySize + m_valueSize))};
    }

private:
    struct Head {
        int64_t index = 0;
        float sink = 0;
    };

    [[nodiscard]] int64_t firstKeyOf(int64_t position) const {
        return m_settings.window > 0 ? std::max<int64_t>(0, position + 1 - m_settings.window) : 0;
    }

    void attend(InputActivations in, const Activations& out, const Batch::Context& context, const Head& head,
                Pass& pass) const {
        const int64_t keyHead = head.index / (m_settings.heads / m_settings.keyHeads);
        const Activations scores({kQueryRun, context.length}, pass.memory);
        for (int64_t firstQuery = 0; firstQuery < context.length; firstQuery += kQueryRun) {
            throwIfCancelled(pass.stop);
            const int64_t queries = std::min(kQueryRun, context.length - firstQuery);
            const int64_t firstKey = firstKeyOf(firstQuery);
            const int64_t keys = firstQuery + queries - firstKey;
            multiply(in[0]->factorAt(context.start + firstQuery, head.index * m_keySize),
                     in[1]->transposedAt(context.start + firstKey, keyHead * m_keySize), {queries, keys, m_keySize},
                     scores.tileAt(0));
            for (int64_t query = 0; query < queries; ++query) {
                float* row = scores.at(query);
                float* seenStart = row + (firstKeyOf(firstQuery + query) - firstKey);
                float* seenEnd = row + (firstQuery + query + 1 - firstKey);
                std::fill(row, seenStart, 0.0F);
                softmax({seenStart, seenEnd}, head.sink);
                std::fill(seenEnd, row + keys, 0.0F);
            }
            multiply(scores.factorAt(0), in[2]->factorAt(context.start + firstKey, keyHead * m_valueSize),
                     {queries, m_valueSize, keys}, out.tileAt(context.start + firstQuery, head.index * m_valueSize));
        }
    }

    void softmax(std::span<float> scores, float sink) const {
        shiftAndScale(scores, 0, m_settings.scale, scores.data());
        if (m_settings.scoreCap > 0)
            softCap(scores, m_settings.scoreCap, scores.data());
        const float largest = std::max(maxOf(scores), sink);
        const float total = exponentiate(scores, largest, scores.data()) + std::exp(sink - largest);
        shiftAndScale(scores, 0, 1 / total, scores.data());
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
