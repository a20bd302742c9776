#include "engine/forward/block.h"

#include "engine/forward/operations/elementwise.h"
#include "engine/forward/operations/experts.h"
#include "engine/forward/operations/features.h"
#include "engine/forward/operations/linear.h"
#include "engine/forward/operations/lookup.h"
#include "engine/forward/operations/norm.h"
#include "engine/forward/operations/router.h"

#include <cmath>
#include <numbers>

namespace ql {
namespace {

/// `kind` ends the roles of its layers: "_exps" for an expert, "_shexp" for the shared one, and nothing for a dense
/// MLP.
Value mlp(const StageBuilder& stage, Value x, int64_t width, const std::string& kind) {
    Graph& graph = stage.graph;
    const Hyperparameters& model = stage.model;
    const auto down = [&](Value inner) { return stage.project(inner, "ffn_down" + kind, x.width); };
    if (!model.gatesMlp)
        return down(activation(graph, model.activation, stage.project(x, "ffn_up", width)));
    Value gate;
    Value up;
    if (kind.empty() && model.mayFuseGate && !stage.parameters.has("ffn_gate")) {
        const Value both = stage.project(x, "ffn_up", 2 * width);
        gate = slice(graph, both, 0, width);
        up = slice(graph, both, width, width);
    } else {
        gate = stage.project(x, "ffn_gate" + kind, width);
        up = stage.project(x, "ffn_up" + kind, width);
    }
    if (const auto& clamp = model.swigluClamp)
        return down(clampedSwiglu(graph, gate, up, clamp->alpha, clamp->limit));
    return down(activation(graph, model.activation, gate, up));
}

/// The weight of each expert for each token.
Value routingWeights(const StageBuilder& stage, Value x, const Routing& routing) {
    const Value logits = stage.project(x, "ffn_gate_inp", routing.experts);
    return route(stage.graph, logits, routing, stage.parameters.vectorIfAny("exp_probs_b.bias", routing.experts));
}

Value routedExperts(const StageBuilder& stage, Value x, Value weights, const ExpertLayer& layer) {
    std::vector<Graph> experts;
    const int64_t count = stage.parameters.onlyLists() ? 1 : layer.routing.experts;
    for (int64_t index = 0; index < count; ++index) {
        Graph& expert = experts.emplace_back();
        const StageBuilder builder{expert, stage.model, stage.parameters.ofExpert(index)};
        expert.output(Stream::Hidden, mlp(builder, expert.input(Stream::Hidden, x.width), layer.width, "_exps"));
    }
    return mixExperts(stage.graph, x, weights, std::move(experts), layer.routing.expertsPerToken);
}

Value mixtureOfExperts(const StageBuilder& stage, Value x, const ExpertLayer& layer) {
    const Value routed = routedExperts(stage, x, routingWeights(stage, x, layer.routing), layer);
    if (layer.sharedWidth == 0)
        return routed;
    Value shared = mlp(stage, x, layer.sharedWidth, "_shexp");
    if (layer.gatesSharedExpert)
        shared = activation(stage.graph, Nonlinearity::Sigmoid, stage.project(x, "ffn_gate_inp_shexp", 1), shared);
    return sum(stage.graph, routed, shared);
}

/// Gemma 4's experts start from the hidden state, under norms and scales of their own.
Value expertsBesideMlp(const StageBuilder& stage, Value hidden, Value ofMlp, const ExpertLayer& layer) {
    Graph& graph = stage.graph;
    Value forRouter = norm(graph, hidden,
                           {.groupWidth = hidden.width,
                            .epsilon = stage.model.normEpsilon,
                            .weight = stage.parameters.vector("ffn_gate_inp.scale", hidden.width)});
    forRouter = scale(graph, forRouter, 1 / std::sqrt(static_cast<float>(hidden.width)));
    const Value weights = scale(graph, routingWeights(stage, forRouter, layer.routing),
                                stage.parameters.vector("ffn_down_exps.scale", layer.routing.experts));
    const Value routed = routedExperts(stage, stage.normalize(hidden, "pre_ffw_norm_2"), weights, layer);
    const Value ofExperts = stage.normalize(routed, "post_ffw_norm_2");
    return sum(graph, stage.normalize(ofMlp, "post_ffw_norm_1"), ofExperts);
}

Value feedForward(const StageBuilder& stage, Value hidden, const BlockShape& shape) {
    // Some converters call the norm before the MLP by the name that it has in transformers.
    const bool isPostAttentionNorm = !stage.model.normsOutputs && stage.parameters.has("post_attention_norm");
    const Value x = stage.normalize(hidden, isPostAttentionNorm ? "post_attention_norm" : "ffn_norm");
    if (shape.mlpWidth == 0)
        return mixtureOfExperts(stage, x, shape.experts.value());
    const Value dense = mlp(stage, x, shape.mlpWidth, "");
    return shape.experts ? expertsBesideMlp(stage, hidden, dense, *shape.experts) : dense;
}

/// What Gemma 4 adds for the block's own embedding of each token. Two tensors hold the shares of all blocks.
Value blockEmbedding(const StageBuilder& stage, Value hidden, int64_t block, int64_t vocabulary) {
    Graph& graph = stage.graph;
    const StageBuilder outside{graph, stage.model, stage.parameters.outsideBlocks()};
    const int64_t width = stage.model.blockEmbeddingWidth;
    const int64_t allWidths = width * std::ssize(stage.model.blocks);
    const Parameter projections = outside.parameters.matrix("per_layer_model_proj", allWidths, hidden.width);
    const Value embedded = outside.embed(vocabulary);
    Value projected = graph.add<Linear>(width, {embedded}, projections, block * width, width);
    projected = outside.normalize(scale(graph, projected, 1 / std::sqrt(static_cast<float>(hidden.width))),
                                  "per_layer_proj_norm");
    const Parameter table = outside.parameters.matrix("per_layer_token_embd", vocabulary, allWidths);
    const Value lookedUp = scale(graph, lookUp(graph, table, LookupKey::Token, block * width, width),
                                 std::sqrt(static_cast<float>(width)));
    const Value embedding = scale(graph, sum(graph, projected, lookedUp), 1 / std::numbers::sqrt2_v<float>);
    const Value gated = activation(graph, stage.model.activation, stage.project(hidden, "inp_gate", width), embedding);
    return stage.normalize(stage.project(gated, "proj", hidden.width), "post_norm");
}

} // namespace

Value StageBuilder::project(Value x, const std::string& part, int64_t outputs) const {
    const Value projected = linear(graph, x, parameters.matrix(part, outputs, x.width));
    std::optional<Parameter> bias = parameters.vectorIfAny(part + ".bias", outputs);
    return bias ? shift(graph, projected, std::move(*bias)) : projected;
}

Value StageBuilder::normalize(Value x, const std::string& part, std::optional<int64_t> groupWidth) const {
    const int64_t width = groupWidth.value_or(x.width);
    NormSettings settings{.groupWidth = width,
                          .epsilon = model.normEpsilon,
                          .centers = model.centersNorms,
                          .weight = parameters.vector(part, width),
                          .weightOffset = model.normWeightOffset};
    if (model.centersNorms)
        settings.bias = parameters.vector(part + ".bias", width);
    return norm(graph, x, std::move(settings));
}

Value StageBuilder::embed(int64_t vocabulary) const {
    const Parameter table = parameters.matrix("token_embd", vocabulary, model.width);
    return scale(graph, lookUp(graph, table, LookupKey::Token, 0, model.width), model.embeddingScale);
}

void buildBlock(const StageBuilder& stage, int64_t block, int64_t vocabulary, const AttentionContext& context) {
    Graph& graph = stage.graph;
    const Hyperparameters& model = stage.model;
    const BlockShape& shape = model.blocks[static_cast<size_t>(block)];
    const auto added = [&](Value hidden, Value change, const std::string& normPart) {
        return sum(graph, model.normsOutputs ? stage.normalize(change, normPart) : change, hidden);
    };

    const Value input = graph.input(Stream::Hidden, model.width);
    const Value x = stage.normalize(input, "attn_norm");
    const auto* attentionLayer = std::get_if<AttentionLayer>(&shape.mixer);
    const Value mixed = attentionLayer != nullptr ? attentionMixer(stage, x, *attentionLayer, context)
                                                  : deltaMixer(stage, x, std::get<DeltaLayer>(shape.mixer));
    Value hidden = added(input, mixed, "post_attention_norm");
    hidden = added(hidden, feedForward(stage, model.isParallel ? input : hidden, shape), "post_ffw_norm");
    if (model.blockEmbeddingWidth > 0)
        hidden = sum(graph, blockEmbedding(stage, hidden, block, vocabulary), hidden);
    if (model.scalesBlockOutput)
        hidden = scale(graph, hidden, stage.parameters.vector("layer_output_scale", 1));
    graph.output(Stream::Hidden, hidden);
}

} // namespace ql
