#include "engine/audit/traits.h"

#include "engine/core/text.h"
#include "engine/matrix/patch.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Topic = Difference::Topic;

Trait number(Topic topic, std::string key, double value, std::vector<std::string_view> derivesFrom = {}) {
    return {topic, std::move(key), {value}, settingText(Json(value)), std::move(derivesFrom)};
}

Trait count(Topic topic, std::string key, int64_t value, std::vector<std::string_view> derivesFrom = {}) {
    return {topic,
            std::move(key),
            {static_cast<double>(value)},
            value == 0 ? "none" : std::to_string(value),
            std::move(derivesFrom)};
}

Trait choice(Topic topic, std::string key, bool isOn, std::string on = "true", std::string off = "false") {
    return {topic, std::move(key), {isOn ? 1.0 : 0.0}, isOn ? std::move(on) : std::move(off)};
}

Trait activationOf(const DeclaredModel& declared) {
    const Hyperparameters& model = declared.hyperparameters.value();
    // gpt-oss has an activation of its own, whatever its config says.
    Nonlinearity activation = model.swigluClamp ? Nonlinearity::Silu : model.activation;
    // The exact GELU and its approximation differ by less than bfloat16 resolves, and llama.cpp has only the latter.
    if (activation == Nonlinearity::GeluTanh)
        activation = Nonlinearity::Gelu;
    return {Topic::Activation,
            "hidden_act",
            {static_cast<double>(activation)},
            settingText(declared.settings.value().value("hidden_act"))};
}

/// What only the architecture decides.
Trait structureOf(const DeclaredModel& declared) {
    const Hyperparameters& model = declared.hyperparameters.value();
    const auto flag = [](bool isOn) { return isOn ? 1.0 : 0.0; };
    return {Topic::OtherSetting,
            "model_type",
            {flag(model.centersNorms), model.normWeightOffset, flag(model.normsOutputs), flag(model.gatesMlp),
             flag(model.embeddingScale != 1), flag(model.learnsPositions)},
            declared.model->checkpoint().config.modelType};
}

std::string scalingText(const Rope& rope, bool hasDivisors) {
    constexpr auto kNames =
        std::to_array<std::string_view>({"none", "linear", "dynamic", "yarn", "llama3", "longrope", "proportional"});
    const bool isScaled = rope.scaling != Rope::Scaling::None;
    std::vector<std::string> words;
    if (isScaled || !hasDivisors)
        words.emplace_back(kNames.at(static_cast<size_t>(rope.scaling)));
    if (hasDivisors)
        words.emplace_back("by a tensor of factors");
    if (isScaled && rope.factor != 1)
        words.push_back(concat("factor ", shortNumber(rope.factor, 6)));
    if (isScaled && rope.scaling != Rope::Scaling::Linear)
        words.push_back(concat("from ", rope.originalContext, " tokens"));
    if (rope.fastTurns > 0)
        words.push_back(
            concat("blended from ", shortNumber(rope.slowTurns), " to ", shortNumber(rope.fastTurns), " turns"));
    if (!rope.roundsBlend)
        words.emplace_back("not truncated");
    if (rope.turningShare != 1)
        words.push_back(concat(percent(rope.turningShare), " turning"));
    if (rope.gain != 1)
        words.push_back(concat("gain ", shortNumber(rope.gain, 5)));
    return join(words, ", ");
}

Trait scoreScaleOf(const ModelSettings& settings, const AttentionLayer& layer) {
    Trait trait{.topic = Topic::Scaling,
                .name = "query_pre_attn_scalar",
                .numbers = {layer.scale},
                .text = concat("a scale of ", shortNumber(layer.scale, 5), " on the attention's scores"),
                .derivesFrom = {"head_dim", "rope_scaling", "num_hidden_layers"}};
    if (settings.has(trait.name))
        trait.text = concat(settingText(settings.value(trait.name)), ", which is ", trait.text);
    else // several settings decide it
        trait.key.clear();
    return trait;
}

void addRouting(const Routing& routing, Traits& traits) {
    traits.push_back(count(Topic::Routing, "num_experts_per_tok", routing.expertsPerToken));
    traits.push_back(choice(Topic::Routing, "scoring_func", routing.usesSigmoid, "sigmoid", "softmax"));
    traits.push_back(choice(Topic::Routing, "norm_topk_prob", routing.normalizes));
    traits.push_back(number(Topic::Routing, "routed_scaling_factor", routing.scale));
    // Groups change nothing if a token may use all of them.
    const bool limitsGroups = routing.groupsPerToken < routing.groups;
    traits.push_back({Topic::Routing,
                      "topk_group",
                      {limitsGroups ? static_cast<double>(routing.groups) : 0,
                       limitsGroups ? static_cast<double>(routing.groupsPerToken) : 0},
                      concat(routing.groupsPerToken, " of ", counted(static_cast<size_t>(routing.groups), "group"))});
}

} // namespace

TraitReader::TraitReader(const DeclaredModel& declared, Terms terms, std::stop_token stop)
    : m_declared(declared), m_model(declared.hyperparameters.value()), m_terms(terms), m_stop(std::move(stop)) {
    if (declared.model->isGguf())
        m_roles.emplace(declared.model);
}

Traits TraitReader::ofModel() const {
    const SwigluClamp clamp = m_model.swigluClamp.value_or(SwigluClamp());
    return {structureOf(m_declared),
            count(Topic::Size, "hidden_size", m_model.width),
            count(Topic::Size, "num_hidden_layers", std::ssize(m_model.blocks)),
            count(Topic::Size, "hidden_size_per_layer_input", m_model.blockEmbeddingWidth),
            count(Topic::Context, "max_position_embeddings", m_model.context),
            number(Topic::NormEpsilon, "rms_norm_eps", m_model.normEpsilon),
            activationOf(m_declared),
            number(Topic::Activation, "swiglu_alpha", clamp.alpha),
            number(Topic::Activation, "swiglu_limit", clamp.limit),
            number(Topic::Scaling, "final_logit_softcapping", m_model.logitCap),
            choice(Topic::OtherSetting, "use_parallel_residual", m_model.isParallel)};
}

Traits TraitReader::ofBlock(size_t block) const {
    const BlockShape& shape = m_model.blocks.at(block);
    Traits traits;
    if (const auto* layer = std::get_if<AttentionLayer>(&shape.mixer))
        addAttention(*layer, traits);
    if (const auto* layer = std::get_if<DeltaLayer>(&shape.mixer)) {
        traits.push_back(count(Topic::Size, "linear_num_key_heads", layer->keyHeads));
        traits.push_back(count(Topic::Size, "linear_num_value_heads", layer->valueHeads));
    }
    traits.push_back(count(Topic::Size, "num_experts", shape.experts ? shape.experts->routing.experts : 0));
    if (shape.experts) {
        traits.push_back(
            count(Topic::Size, "shared_expert_intermediate_size", shape.experts->sharedWidth, {"hidden_size"}));
        addRouting(shape.experts->routing, traits);
    }
    return traits;
}

void TraitReader::addAttention(const AttentionLayer& layer, Traits& traits) const {
    traits.push_back(count(Topic::Size, "num_attention_heads", layer.heads));
    traits.push_back(count(Topic::Size, "num_key_value_heads", layer.keyHeads, {"num_attention_heads"}));
    traits.push_back(count(Topic::Size, "head_dim", layer.headSize, {"num_attention_heads", "hidden_size"}));
    // A window that holds the whole context hides nothing.
    const bool slides = layer.window > 0 && (m_terms.trainedContext == 0 || layer.window < m_terms.trainedContext);
    traits.push_back(count(Topic::SlidingWindow, "sliding_window", slides ? layer.window : 0));
    traits.push_back(number(Topic::Scaling, "attn_logit_softcapping", layer.scoreCap));
    traits.push_back(
        choice(Topic::Size, "num_kv_shared_layers", layer.borrowsKeysAndValues, "shared keys", "keys of its own"));
    if (layer.normsQueriesAndKeys)
        traits.push_back(choice(Topic::Size, "use_qk_norm", *layer.normsQueriesAndKeys));
    traits.push_back(choice(Topic::Rope, "no_rope_layers", layer.rope.has_value(), "a rope", "no rope"));
    if (layer.rope) {
        // Gemma's sliding blocks have a rope of their own, so that a block that slides otherwise also turns otherwise.
        const ModelSettings& settings = m_declared.settings.value();
        const bool hasLocalBase =
            layer.window > 0 && settings.has("rope_local_base_freq") && !settings.states("rope_parameters");
        traits.push_back(
            count(Topic::Rope, "partial_rotary_factor", layer.rope->features, {"head_dim", "sliding_window"}));
        traits.back().text += " features of a head";
        if (settings.isGguf())
            traits.back().key = "rotary_dim";
        traits.push_back(number(Topic::Rope, "rope_theta", layer.rope->base, {"sliding_window"}));
        if (hasLocalBase)
            traits.back().key = "rope_local_base_freq";
        traits.push_back(choice(Topic::Rope, "rope_interleave", layer.rope->isInterleaved));
        traits.push_back(scalingOf(layer));
    }
    traits.push_back(scoreScaleOf(m_declared.settings.value(), layer));
}

/// It is compared by what it does to each frequency, because a GGUF stores most scalings in another form.
Trait TraitReader::scalingOf(const AttentionLayer& layer) const {
    constexpr int64_t kMostFeatures = 16384; // real heads have a few hundred, and each costs time in every block
    Rope rope = layer.rope.value();
    if (rope.features > kMostFeatures)
        throw Error(m_declared.settings.value().file(), {},
                    concat("its rope turns more than the limit of ", kMostFeatures, " features"),
                    Error::Kind::Unsupported);
    // Most converters drop whether Yarn rounds the ends of its blend. All drop a dynamic rope, which shows only past
    // the trained context.
    rope.roundsBlend |= !m_terms.areOfOneKind;
    const int64_t longest = m_terms.trainedContext * (m_terms.areOfOneKind ? 2 : 1);
    const Rope unscaled{.features = rope.features, .base = rope.base};
    Trait trait{.topic = Topic::RopeScaling,
                .name = "rope_scaling",
                .numbers = {rope.gain},
                .derivesFrom = {"head_dim", "rope_theta", "partial_rotary_factor", "sliding_window"},
                .key = m_declared.settings.value().states("rope_parameters") ? "rope_parameters" : "rope_scaling"};
    bool hasDivisors = false;
    for (const int64_t context : {int64_t{1}, longest}) {
        std::vector<double> shares = frequenciesOf(rope, context);
        std::ranges::transform(shares, frequenciesOf(unscaled, context), shares.begin(), std::divides());
        if (const auto divisors =
                m_roles ? ropeDivisors(Parameters({.roles = *m_roles}), layer, context) : std::nullopt) {
            std::ranges::transform(shares, readValues(divisors->open(), m_stop), shares.begin(), std::divides());
            hasDivisors = true;
        }
        trait.numbers.append_range(shares);
    }
    trait.text = scalingText(rope, hasDivisors);
    return trait;
}

Traits statedTraitsOf(const ModelSettings& settings) {
    const ModelSettings rope = settings.within(settings.value("rope_parameters"));
    Traits traits;
    for (const auto& [topic, key] : {std::pair{Topic::Rope, "rope_theta"},
                                     {Topic::NormEpsilon, "rms_norm_eps"},
                                     {Topic::Context, "max_position_embeddings"}}) {
        if (const std::optional<double> value = numberOf(rope.value(key)); value && settings.states(key))
            traits.push_back(number(topic, key, *value));
    }
    return traits;
}

} // namespace ql
