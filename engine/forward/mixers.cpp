#include "engine/forward/block.h"
#include "engine/forward/operations/attention.h"
#include "engine/forward/operations/convolution.h"
#include "engine/forward/operations/delta_rule.h"
#include "engine/forward/operations/elementwise.h"
#include "engine/forward/operations/features.h"
#include "engine/forward/operations/norm.h"

#include <cmath>

namespace ql {
namespace {

struct Heads {
    Value queries;
    Value keys;
    Value values;
    std::optional<Value> outputGate;
};

class AttentionBuilder {
public:
    AttentionBuilder(const StageBuilder& stage, const AttentionLayer& layer, const AttentionContext& context)
        : m_stage(stage), m_graph(stage.graph), m_layer(layer), m_context(context),
          m_keyStream(layer.window > 0 ? Stream::SlidingKeys : Stream::FullKeys),
          m_valueStream(layer.window > 0 ? Stream::SlidingValues : Stream::FullValues) {}

    [[nodiscard]] Value build(Value x) const {
        const Heads heads = m_layer.latent ? latentHeads(x, *m_layer.latent) : plainHeads(x);
        AttentionSettings settings{.heads = m_layer.heads,
                                   .keyHeads = m_layer.keyHeads,
                                   .scale = m_layer.scale,
                                   .window = m_layer.window,
                                   .scoreCap = m_layer.scoreCap};
        if (m_layer.hasSinks)
            settings.sinks = m_stage.parameters.vector("attn_sinks", m_layer.heads);
        Value mixed = attention(m_graph, heads.queries, heads.keys, heads.values, std::move(settings));
        if (heads.outputGate)
            mixed = activation(m_graph, Nonlinearity::Sigmoid, *heads.outputGate, mixed);
        return m_stage.project(mixed, "attn_output", x.width);
    }

private:
    [[nodiscard]] Heads plainHeads(Value x) const {
        const int64_t size = m_layer.headSize;
        Heads heads{.queries = m_stage.project(x, "attn_q", m_layer.heads * size * (m_layer.hasOutputGate ? 2 : 1))};
        if (m_layer.hasOutputGate) { // each head has its query and then its gate
            heads.outputGate = regroup(m_graph, m_layer.heads,
                                       {{.from = heads.queries, .first = size, .count = size, .step = 2 * size}});
            heads.queries = regroup(m_graph, m_layer.heads, {{.from = heads.queries, .count = size, .step = 2 * size}});
        }
        heads.queries = positioned(heads.queries, "attn_q_norm");
        if (m_layer.borrowsKeysAndValues)
            borrowKeysAndValues(heads);
        else
            projectKeysAndValues(x, heads);
        return heads;
    }

    void projectKeysAndValues(Value x, Heads& heads) const {
        const int64_t width = m_layer.keyHeads * m_layer.headSize;
        const Value keys = m_stage.project(x, "attn_k", width);
        const bool valuesAreKeys = m_layer.valuesMayBeKeys && !m_stage.parameters.has("attn_v");
        heads.values = valuesAreKeys ? keys : m_stage.project(x, "attn_v", width);
        if (m_layer.normsValues)
            heads.values =
                norm(m_graph, heads.values, {.groupWidth = m_layer.headSize, .epsilon = m_stage.model.normEpsilon});
        heads.keys = positioned(keys, "attn_k_norm");
        if (m_context.lendsKeysAndValues) {
            m_graph.output(m_keyStream, heads.keys);
            m_graph.output(m_valueStream, heads.values);
        }
    }

    void borrowKeysAndValues(Heads& heads) const {
        heads.keys = m_graph.input(m_keyStream, m_layer.keyHeads * m_layer.headSize);
        heads.values = m_graph.input(m_valueStream, heads.keys.width);
        for (const std::string_view part : {"attn_k", "attn_v", "attn_k_norm"})
            m_stage.parameters.passOver(part);
    }

    /// Queries or keys after their norm and the rope.
    [[nodiscard]] Value positioned(Value x, const std::string& normPart) const {
        if (m_layer.normsQueriesAndKeys.value_or(m_stage.parameters.has(normPart)))
            x = m_stage.normalize(x, normPart, m_layer.headSize);
        return m_context.rotary ? rotary(m_graph, x, m_context.rotary, m_layer.headSize) : x;
    }

    /// A head's query and key are features that know no position, and then those that the rope turns. All heads' keys
    /// share the latter.
    [[nodiscard]] Heads latentHeads(Value x, const LatentRanks& ranks) const {
        const int64_t turned = m_layer.rope.value().features;
        const int64_t still = m_layer.headSize - turned;
        const int64_t queryWidth = m_layer.heads * m_layer.headSize;
        const auto normalized = [&](Value latent, std::string_view part) {
            return norm(m_graph, latent,
                        {.groupWidth = latent.width,
                         .epsilon = ranks.epsilon,
                         .weight = m_stage.parameters.vector(part, latent.width)});
        };
        const Value queries =
            ranks.query == 0 ? m_stage.project(x, "attn_q", queryWidth)
                             : m_stage.project(normalized(m_stage.project(x, "attn_q_a", ranks.query), "attn_q_a_norm"),
                                               "attn_q_b", queryWidth);
        const Value compressed = m_stage.project(x, "attn_kv_a_mqa", ranks.keyValue + turned);
        const Value latent = normalized(slice(m_graph, compressed, 0, ranks.keyValue), "attn_kv_a_norm");
        const Value turnedKeys =
            rotary(m_graph, slice(m_graph, compressed, ranks.keyValue, turned), m_context.rotary, turned);
        const Value stillKeys = m_stage.project(latent, "attn_k_b", m_layer.heads * still);
        return {.queries = rotary(m_graph, queries, m_context.rotary, m_layer.headSize, still),
                .keys = regroup(
                    m_graph, m_layer.heads,
                    {{.from = stillKeys, .count = still, .step = still}, {.from = turnedKeys, .count = turned}}),
                .values = m_stage.project(latent, "attn_v_b", m_layer.heads * ranks.valueSize)};
    }

    const StageBuilder& m_stage;
    Graph& m_graph;
    const AttentionLayer& m_layer;
    const AttentionContext& m_context;
    Stream m_keyStream;
    Stream m_valueStream;
};

} // namespace

Value attentionMixer(const StageBuilder& stage, Value x, const AttentionLayer& layer, const AttentionContext& context) {
    return AttentionBuilder(stage, layer, context).build(x);
}

Value deltaMixer(const StageBuilder& stage, Value x, const DeltaLayer& layer) {
    Graph& graph = stage.graph;
    const auto convolved = [&](const std::string& letter, int64_t width) {
        const Value projected = stage.project(x, "linear_" + letter, width);
        const Parameter taps = stage.parameters.matrix("conv_" + letter, width, layer.convolutionTaps);
        return activation(graph, stage.model.activation, causalConvolution(graph, projected, taps));
    };
    // An RMS norm gives a head the length sqrt(size), where x / sqrt(Σx² + 1e-6) is wanted.
    const auto keySize = static_cast<float>(layer.keySize);
    const auto withLength = [&](Value heads, float length) {
        const Value normalized = norm(graph, heads, {.groupWidth = layer.keySize, .epsilon = 1e-6F / keySize});
        return scale(graph, normalized, length / std::sqrt(keySize));
    };
    const int64_t keyWidth = layer.keyHeads * layer.keySize;
    const int64_t valueWidth = layer.valueHeads * layer.valueSize;
    const DeltaRuleInputs inputs{
        .queries = withLength(convolved("q", keyWidth), 1 / std::sqrt(keySize)),
        .keys = withLength(convolved("k", keyWidth), 1),
        .values = convolved("v", valueWidth),
        .timeSteps = stage.project(x, "ssm_alpha", layer.valueHeads),
        .strengths = activation(graph, Nonlinearity::Sigmoid, stage.project(x, "ssm_beta", layer.valueHeads))};
    const Value mixed = deltaRule(graph, inputs, layer.keyHeads, stage.parameters.vector("ssm_a", layer.valueHeads),
                                  stage.parameters.vector("ssm_dt.bias", layer.valueHeads));
    // Unlike the model's other norms, this one stores its weight as it is.
    const Value normalized = norm(graph, mixed,
                                  {.groupWidth = layer.valueSize,
                                   .epsilon = stage.model.normEpsilon,
                                   .weight = stage.parameters.vector("ssm_norm", layer.valueSize)});
    const Value gated = activation(graph, Nonlinearity::Silu, stage.project(x, "attn_gate", valueWidth), normalized);
    return stage.project(gated, "ssm_out", x.width);
}

} // namespace ql
