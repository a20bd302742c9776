#include "engine/forward/operations/delta_rule.h"

#include "engine/core/threads.h"

#include <cmath>

namespace ql {
namespace {

float softplus(float x) {
    return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

/// The places of an operation's inputs.
enum Input : uint8_t { Queries, Keys, Values, TimeSteps, Strengths };

class DeltaRule final : public Operation {
public:
    DeltaRule(const DeltaRuleInputs& inputs, int64_t keyHeads, Parameter logRates, Parameter stepBiases)
        : m_heads(inputs.timeSteps.width), m_headsPerKey(m_heads / keyHeads), m_keySize(inputs.keys.width / keyHeads),
          m_valueSize(inputs.values.width / m_heads), m_logRates(std::move(logRates)),
          m_stepBiases(std::move(stepBiases)) {}

    void forward(InputActivations in, const Activations& out, Pass& pass) const override {
        const std::vector<Head> heads = headsOf(pass);
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * heads.size(), [&](size_t task) {
            const Batch::Context& context = contexts[task / heads.size()];
            const Head& head = heads[task % heads.size()];
            const Activations state = zeros({m_keySize, m_valueSize}, pass.memory);
            for (int64_t token = context.start; token < context.start + context.length; ++token) {
                throwIfCancelled(pass.stop);
                applyDeltaStep(stepOf(in, head, token), state.tileAt(0), out.at(token, head.firstValueFeature));
            }
        });
    }

    /// The heads that share queries and keys add to the same gradients, and so are one task.
    void backward(const Backflow& flow, Pass& pass) const override {
        const std::vector<Head> heads = headsOf(pass);
        const auto headsPerKey = static_cast<size_t>(m_headsPerKey);
        const size_t keyHeads = heads.size() / headsPerKey;
        const std::vector<Batch::Context>& contexts = pass.batch.contexts();
        parallelFor(contexts.size() * keyHeads, [&](size_t task) {
            for (const Head& head : std::span(heads).subspan(task % keyHeads * headsPerKey, headsPerKey))
                runHeadBack(flow, head, contexts[task / keyHeads], pass);
        });
    }

    [[nodiscard]] std::vector<const Parameter*> parameters() const override { return {&m_logRates, &m_stepBiases}; }

    [[nodiscard]] Cost cost(double tokens, const Batch& /*batch*/) const override {
        // Its sums wait for each other, so that it runs at a fraction of the rate of a product.
        constexpr double kFlopsPerStateValue = 30;
        return {kFlopsPerStateValue * tokens * static_cast<double>(m_heads * m_keySize * m_valueSize)};
    }

private:
    struct Head {
        int64_t index = 0;
        int64_t firstKeyFeature = 0;
        int64_t firstValueFeature = 0;
        float rate = 0;
        float stepBias = 0;
    };

    [[nodiscard]] std::vector<Head> headsOf(const Pass& pass) const {
        const std::vector<float> logRates = m_logRates.values(pass);
        const std::vector<float> stepBiases = m_stepBiases.values(pass);
        std::vector<Head> heads;
        for (int64_t index = 0; index < m_heads; ++index)
            heads.push_back({index, index / m_headsPerKey * m_keySize, index * m_valueSize,
                             std::exp(logRates[heads.size()]), stepBiases[heads.size()]});
        return heads;
    }

    [[nodiscard]] DeltaStep stepOf(InputActivations in, const Head& head, int64_t token) const {
        return {.key = in[Keys]->features(token, head.firstKeyFeature, m_keySize),
                .query = in[Queries]->at(token, head.firstKeyFeature),
                .value = in[Values]->features(token, head.firstValueFeature, m_valueSize),
                .decay = std::exp(-head.rate * softplus(*in[TimeSteps]->at(token, head.index) + head.stepBias)),
                .strength = *in[Strengths]->at(token, head.index)};
    }

    /// The state before every `stride`-th of `tokens`, where it is `state` before the first.
    [[nodiscard]] std::vector<Activations> statesOf(InputActivations in, const Head& head, Activations state,
                                                    Batch::Context tokens, int64_t stride, Pass& pass) const {
        std::vector<Activations> states;
        std::vector<float> unusedOutput(static_cast<size_t>(m_valueSize));
        for (int64_t position = 0; position < tokens.length; ++position) {
            throwIfCancelled(pass.stop);
            if (position % stride == 0)
                states.push_back(copyOf(state, pass.memory));
            applyDeltaStep(stepOf(in, head, tokens.start + position), state.tileAt(0), unusedOutput.data());
        }
        return states;
    }

    /// The states of a whole context would be large, so those of each run of tokens are computed again.
    void runHeadBack(const Backflow& flow, const Head& head, const Batch::Context& context, Pass& pass) const {
        constexpr int64_t kRun = 32;
        const Extent extent{m_keySize, m_valueSize};
        std::vector<Activations> starts = statesOf(flow.in, head, zeros(extent, pass.memory), context, kRun, pass);
        const Activations ofState = zeros(extent, pass.memory);
        for (; !starts.empty(); starts.pop_back()) {
            const int64_t position = (std::ssize(starts) - 1) * kRun;
            const Batch::Context run{context.start + position, std::min(kRun, context.length - position)};
            std::vector<Activations> states = statesOf(flow.in, head, std::move(starts.back()), run, 1, pass);
            for (; !states.empty(); states.pop_back())
                stepBack(flow, head, run.start + std::ssize(states) - 1, states.back(), ofState);
        }
    }

    /// Turns `ofState` from the gradient of the state after the token into that of the state `before` it.
    void stepBack(const Backflow& flow, const Head& head, int64_t token, const Activations& before,
                  const Activations& ofState) const {
        const DeltaStep step = stepOf(flow.in, head, token);
        const Floats ofOut = flow.ofOut.features(token, head.firstValueFeature, m_valueSize);
        const float* key = step.key.data();

        // The step adds strength × key ⊗ surprise to the decayed state.
        std::vector<float> surprise(step.value.begin(), step.value.end());
        std::vector<float> ofChange(surprise.size());
        for (int64_t row = 0; row < m_keySize; ++row) {
            addTo(before.row(row), -step.decay * key[row], surprise.data());
            addTo(ofOut, step.query[row], ofState.at(row));
            addTo(ofState.row(row), key[row], ofChange.data());
        }
        addTo(ofChange, step.strength, flow.ofIn[Values]->at(token, head.firstValueFeature));
        *flow.ofIn[Strengths]->at(token, head.index) += dotOf(ofChange, surprise.data());

        const float surpriseInOut = step.strength * dotOf(ofOut, surprise.data());
        float* ofQuery = flow.ofIn[Queries]->at(token, head.firstKeyFeature);
        float* ofKey = flow.ofIn[Keys]->at(token, head.firstKeyFeature);
        float ofDecay = 0;
        for (int64_t row = 0; row < m_keySize; ++row) {
            ofQuery[row] += step.decay * dotOf(ofOut, before.at(row)) + key[row] * surpriseInOut;
            ofKey[row] +=
                step.strength * (dotOf(surprise, ofState.at(row)) - step.decay * dotOf(ofChange, before.at(row)));
            addTo(ofChange, -step.strength * key[row], ofState.at(row));
            ofDecay += dotOf(before.row(row), ofState.at(row));
            shiftAndScale(ofState.row(row), 0, step.decay, ofState.at(row));
        }
        const float slopeOfSoftplus = 1 / (1 + std::exp(-*flow.in[TimeSteps]->at(token, head.index) - head.stepBias));
        *flow.ofIn[TimeSteps]->at(token, head.index) -= ofDecay * step.decay * head.rate * slopeOfSoftplus;
    }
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
