#include "engine/forward/operations/delta_rule.h"

#include "engine/core/threads.h"

#include <cmath>

namespace ql {
namespace {

float softplus(float x) {
    return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

class DeltaRule final : public Operation {
public:
    DeltaRule(const DeltaRuleInputs& inputs, int64_t keyHeads, Parameter logRates, Parameter stepBiases)
        : m_heads(inputs.timeSteps.width), m_headsPerKey(m_heads / keyHeads), m_keySize(inputs.keys.width / keyHeads),
          m_valueSize(inputs.values.width / m_heads), m_logRates(std::move(logRates)),
          m_stepBiases(std::move(stepBiases)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const Activations& queries = *in[0];
        const Activations& keys = *in[1];
        const Activations& values = *in[2];
        const Activations& timeSteps = *in[3];
        const Activations& strengths = *in[4];
        const std::vector<float> logRates = m_logRates.values(pass.stop);
        const std::vector<float> stepBiases = m_stepBiases.values(pass.stop);
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * logRates.size(), [&](size_t task) {
            const Batch::Context& context = contexts[task / logRates.size()];
            const float rate = std::exp(logRates[task % logRates.size()]);
            const float stepBias = stepBiases[task % logRates.size()];
            const auto head = static_cast<int64_t>(task % logRates.size());
            const int64_t firstKeyFeature = head / m_headsPerKey * m_keySize;
            const Activations state({m_keySize, m_valueSize}, pass.memory);
            for (int64_t row = 0; row < m_keySize; ++row)
                std::fill_n(state.at(row), m_valueSize, 0.0F);
            for (int64_t token = context.start; token < context.start + context.length; ++token) {
                throwIfCancelled(pass.stop);
                const DeltaStep step{.key = keys.features(token, firstKeyFeature, m_keySize),
                                     .query = queries.at(token, firstKeyFeature),
                                     .value = values.features(token, head * m_valueSize, m_valueSize),
                                     .decay = std::exp(-rate * softplus(*timeSteps.at(token, head) + stepBias)),
                                     .strength = *strengths.at(token, head)};
                applyDeltaStep(step, state.tileAt(0), out.at(token, head * m_valueSize));
            }
        });
    }

    [[nodiscard]] Cost cost(double tokens, const Batch& /*batch*/) const override {
        // Its sums wait for each other, so that it runs at a fraction of the rate of a product.
        constexpr double kFlopsPerStateValue = 30;
        return {kFlopsPerStateValue * tokens * static_cast<double>(m_heads * m_keySize * m_valueSize)};
    }

private:
    int64_t m_heads;
    int64_t m_headsPerKey;
    int64_t m_keySize;
    int64_t m_valueSize;
    Parameter m_logRates;
    Parameter m_stepBiases;
};

} // namespace

Value deltaRule(Graph& graph, const DeltaRuleInputs& inputs, int64_t keyHeads, Parameter logRates,
                Parameter stepBiases) {
    return graph.add<DeltaRule>(inputs.values.width,
                                {inputs.queries, inputs.keys, inputs.values, inputs.timeSteps, inputs.strengths},
                                inputs, keyHeads, std::move(logRates), std::move(stepBiases));
}

} // namespace ql
