#include "engine/audit/loader_rules.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Causes = std::set<std::string>;

/// A key of a GGUF that must have the value that the other keys imply.
struct Requirement {
    std::string_view suffix;
    int64_t value = 0;
    /// What llama.cpp takes if the key is absent.
    int64_t fallback = 0;
};

/// From llama_model::load_hparams(), and the shapes that the models then ask for.
std::vector<Requirement> requirementsOf(const AttentionLayer& layer, const DeclaredModel& declared) {
    const ModelConfig& config = declared.model->checkpoint().config;
    const auto hasKey = [&](std::string_view suffix) {
        return config.settings->contains(concat(config.modelType, suffix));
    };
    const int64_t usualSize = declared.hyperparameters.value().width / layer.heads;
    if (layer.latent) {
        // With this key, llama.cpp attends to the latent vector itself, as to a single head.
        if (!hasKey(".attention.key_length_mla"))
            return {};
        return {{".attention.head_count_kv", 1, layer.heads},
                {".attention.key_length", layer.latent->keyValue + layer.rope.value().features, usualSize}};
    }
    const bool hasOwnSize = layer.window > 0 && hasKey(".attention.value_length_swa");
    std::vector<Requirement> requirements{
        {hasOwnSize ? ".attention.value_length_swa" : ".attention.value_length", layer.headSize, usualSize}};
    if (config.modelType == "llama")
        requirements.push_back({".rope.dimension_count", layer.headSize, layer.headSize});
    return requirements;
}

std::vector<const AttentionLayer*> attentionLayersOf(const DeclaredModel& declared) {
    std::vector<const AttentionLayer*> layers;
    for (const BlockShape& block : declared.hyperparameters.value().blocks) {
        if (const auto* layer = std::get_if<AttentionLayer>(&block.mixer))
            layers.push_back(layer);
    }
    return layers;
}

Causes refusalsOfLlamaCpp(const DeclaredModel& declared) {
    const ModelConfig& config = declared.model->checkpoint().config;
    Causes causes;
    if (!declared.settings.value().has("max_position_embeddings"))
        causes.insert(concat(config.modelType, ".context_length is missing"));
    for (const AttentionLayer* layer : attentionLayersOf(declared)) {
        for (const auto& [suffix, value, fallback] : requirementsOf(*layer, declared)) {
            const std::string key = concat(config.modelType, suffix);
            const Json& stated = member(*config.settings, key);
            // A list has a value for each block, and is not judged.
            if (!stated.is_structured() && integerOf(stated).value_or(fallback) != value)
                causes.insert(concat(key, " is ", stated.is_null() ? "missing" : settingText(stated),
                                     ", but the other keys call for ", value));
        }
    }
    return causes;
}

/// Yarn can derive its factor from two different contexts.
bool needsFactor(const Rope& rope, int64_t context) {
    using enum Rope::Scaling;
    return rope.scaling == Linear || rope.scaling == Dynamic || rope.scaling == Llama3 ||
           (rope.scaling == Yarn && rope.originalContext == context);
}

Causes refusalsOfTransformers(const DeclaredModel& declared) {
    const ModelSettings& settings = declared.settings.value();
    const Hyperparameters& model = declared.hyperparameters.value();
    const Json& root = *declared.model->checkpoint().config.settings;
    const Json& config = member(root, "text_config").is_object() ? root.at("text_config") : root;
    Causes causes;
    // It becomes the embedding's padding_idx, which may count from either end. GPT-2 and GPT-NeoX have none.
    const int64_t padding = model.centersNorms ? 0 : integerOf(member(config, "pad_token_id")).value_or(0);
    if (model.vocabulary > 0 && (padding >= model.vocabulary || padding < -model.vocabulary))
        causes.insert(
            concat("pad_token_id is ", padding, ", which is outside the ", model.vocabulary, " tokens of vocab_size"));
    for (const AttentionLayer* layer : attentionLayersOf(declared)) {
        const bool statesOtherKeyHeads =
            settings.states("num_key_value_heads") && integerOf(settings.value("num_key_value_heads")) != layer->heads;
        if (layer->latent && statesOtherKeyHeads)
            causes.insert(concat("num_key_value_heads must be the ", layer->heads, " heads in latent attention"));
        if (layer->rope && needsFactor(*layer->rope, model.context) && layer->rope->factor == 1 &&
            !settings.states("factor"))
            causes.insert("the rope has a type of scaling, but no factor");
    }
    return causes;
}

} // namespace

std::vector<Problem> brokenLoaderRules(const DeclaredModel& declared) {
    std::vector<Problem> problems;
    for (const std::string& cause :
         declared.model->isGguf() ? refusalsOfLlamaCpp(declared) : refusalsOfTransformers(declared))
        problems.push_back({.file = declared.settings.value().file(), .cause = cause});
    return problems;
}

} // namespace ql
