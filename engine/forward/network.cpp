#include "engine/forward/network.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/forward/operations/elementwise.h"
#include "engine/forward/operations/lookup.h"

namespace ql {
namespace {

/// A GGUF has as many tokens as its embedding has rows.
int64_t vocabularySize(const Roles& roles, const Hyperparameters& model) {
    const Operand* embedding = roles.holderOf(untied(roles, {"token_embd"}));
    const Shape shape = embedding == nullptr ? Shape() : embedding->shape().value_or(Shape());
    return model.vocabulary > 0 || shape.empty() ? model.vocabulary : shape.front();
}

const AttentionLayer* attentionOf(const BlockShape& block) {
    return std::get_if<AttentionLayer>(&block.mixer);
}

Graph embeddingGraph(const Hyperparameters& model, const Parameters& parameters, int64_t vocabulary) {
    Graph graph;
    Value hidden = StageBuilder{graph, model, parameters}.embed(vocabulary);
    if (model.learnsPositions) {
        const Parameter table = parameters.matrix("position_embd", model.context, model.width);
        hidden = sum(graph, hidden, lookUp(graph, table, LookupKey::Position, 0, model.width));
    }
    graph.output(Stream::Hidden, hidden);
    return graph;
}

Graph finalNormGraph(const Hyperparameters& model, const Parameters& parameters) {
    Graph graph;
    const StageBuilder stage{graph, model, parameters};
    graph.output(Stream::Hidden, stage.normalize(graph.input(Stream::Hidden, model.width), "output_norm"));
    return graph;
}

} // namespace

Hyperparameters hyperparametersOf(const Roles& roles) {
    const Model& model = roles.model();
    if (model.isAdapter())
        throw Error({}, {}, "it is an adapter, which cannot be run by itself", Error::Kind::Unsupported);
    if (!model.checkpoint().problems.empty())
        throw Error(model.checkpoint().problems.front());
    const ModelSettings settings(roles.describer());
    if (settings.unknown())
        throw Error(*settings.unknown());
    Hyperparameters hyperparameters(settings);
    for (const BlockShape& block : hyperparameters.blocks) {
        if (const AttentionLayer* layer = attentionOf(block);
            layer != nullptr && layer->rope && layer->rope->features % 2 != 0)
            throw Error(settings.file(), {},
                        concat("its rope turns ", layer->rope->features,
                               " of a head's features, an odd number, which the forward pass does not implement"),
                        Error::Kind::Unsupported);
    }
    return hyperparameters;
}

std::vector<Need> needsOf(const Roles& roles, const Hyperparameters& model) {
    std::vector<Need> needs;
    const Parameters listing({.roles = roles, .needs = &needs});
    const int64_t vocabulary = vocabularySize(roles, model);
    std::ignore = embeddingGraph(model, listing, vocabulary);
    for (int64_t index = 0; index < std::ssize(model.blocks); ++index) {
        Graph graph;
        buildBlock({graph, model, listing.ofBlock(index)}, index, vocabulary, {});
        if (const AttentionLayer* layer = attentionOf(model.blocks[static_cast<size_t>(index)]);
            layer != nullptr && layer->rope)
            std::ignore = ropeDivisors(listing, *layer, 1);
    }
    std::ignore = finalNormGraph(model, listing);
    std::ignore = listing.matrix("output", vocabulary, model.width);
    return needs;
}

std::optional<Parameter> ropeDivisors(const Parameters& parameters, const AttentionLayer& layer,
                                      int64_t contextLength) {
    const Rope& rope = layer.rope.value();
    if (parameters.has("rope_freqs"))
        return layer.window > 0 ? std::nullopt : parameters.vectorIfAny("rope_freqs", rope.features / 2);
    return parameters.vectorIfAny(contextLength > rope.originalContext ? "rope_factors_long" : "rope_factors_short",
                                  rope.features / 2);
}

Network::Network(std::shared_ptr<const Roles> roles, const Batch& batch, std::shared_ptr<const Roles> roundedLike)
    : m_roles(std::move(roles)), m_roundedLike(std::move(roundedLike)), m_model(hyperparametersOf(*m_roles)),
      m_vocabulary(vocabularySize(*m_roles, m_model)) {
    std::set<Role> used;
    const Parameters recording = parameters(&used);
    const auto addCost = [&](const Graph& stage) {
        const Cost own = stage.cost(static_cast<double>(batch.size()), batch);
        m_cost = {m_cost.flops + own.flops, std::max(m_cost.features, own.features),
                  std::max(m_cost.keptFeatures, own.keptFeatures)};
    };
    addCost(embeddingGraph(m_model, recording, m_vocabulary));
    checkTokens(batch);
    m_sharesKeysAndValues = std::ranges::any_of(m_model.blocks, [](const BlockShape& shape) {
        return attentionOf(shape) != nullptr && attentionOf(shape)->borrowsKeysAndValues;
    });
    checkLenders();
    shareRotaryTables(recording, batch.longestContext());
    for (int64_t index = 0; index < blocks(); ++index)
        addCost(block(index, recording));
    addCost(finalNormGraph(m_model, recording));
    std::ignore = head(recording);
    refuseUnknownTensors(used);
}

Parameters Network::parameters(std::set<Role>* used) const {
    return Parameters({.roles = *m_roles, .roundedLike = m_roundedLike.get(), .used = used});
}

Graph Network::embedding() const {
    return embeddingGraph(m_model, parameters(), m_vocabulary);
}

Graph Network::block(int64_t index, const Parameters& parameters) const {
    Graph graph;
    const AttentionContext context{m_rotaryOfBlock[static_cast<size_t>(index)], m_sharesKeysAndValues};
    buildBlock({graph, m_model, parameters.ofBlock(index)}, index, m_vocabulary, context);
    return graph;
}

Graph Network::finalNorm() const {
    return finalNormGraph(m_model, parameters());
}

Head Network::head(const Parameters& parameters) const {
    // AutoGPTQ gives a head that it quantizes a bias of zeros, which no loader of these architectures uses.
    parameters.passOver("output.bias");
    return {parameters.matrix("output", m_vocabulary, width()), m_model.logitCap};
}

void Network::checkTokens(const Batch& batch) const {
    if (const TokenId largest = std::ranges::max(batch.tokens()); largest >= m_vocabulary)
        throw Error(
            concat("token id ", largest, " is outside its vocabulary, which has the ids 0 to ", m_vocabulary - 1));
    if (m_model.learnsPositions && batch.longestContext() > m_model.context)
        throw Error(
            concat("it has positions for ", m_model.context, " tokens, but a context has ", batch.longestContext()));
}

/// A block that borrows keys and values must follow one that has them, in its shape.
void Network::checkLenders() const {
    std::map<bool, Extent> lentBySliding;
    for (size_t index = 0; index < m_model.blocks.size(); ++index) {
        const AttentionLayer* layer = attentionOf(m_model.blocks[index]);
        if (layer == nullptr || layer->latent)
            continue;
        const Extent heads{layer->keyHeads, layer->headSize};
        Extent& lent = lentBySliding[layer->window > 0];
        if (layer->borrowsKeysAndValues && lent != heads)
            throw Error(
                concat("its settings have block ", index, " share keys and values, but no block before it has them"));
        lent = heads;
    }
}

void Network::shareRotaryTables(const Parameters& parameters, int64_t contextLength) {
    std::map<bool, RotaryTablePtr> lastBySliding;
    for (const BlockShape& shape : m_model.blocks) {
        const AttentionLayer* layer = attentionOf(shape);
        if (layer == nullptr || !layer->rope) {
            m_rotaryOfBlock.emplace_back();
            continue;
        }
        RotaryTablePtr& table = lastBySliding[layer->window > 0];
        if (!table || table->rope() != *layer->rope)
            table = std::make_shared<RotaryTable>(*layer->rope, ropeDivisors(parameters, *layer, contextLength));
        m_rotaryOfBlock.push_back(table);
    }
}

void Network::refuseUnknownTensors(const std::set<Role>& used) const {
    const NameTables& tables = NameTables::builtIn();
    for (const std::string& name : m_roles->tensorsBeside(used)) {
        const int64_t block = splitName(name).block.value_or(-1);
        const bool predictsFurther = block >= blocks() && block < blocks() + m_model.predictionBlocks;
        // Buffers, the towers of a multimodal model and what predicts further tokens have no part in the next token.
        if (!predictsFurther && !tables.notWeights.matches(name) && !tables.outsideGguf.matches(name))
            throw Error({}, name, "the forward pass does not know what this tensor does in the model",
                        Error::Kind::Unsupported);
    }
}

} // namespace ql
