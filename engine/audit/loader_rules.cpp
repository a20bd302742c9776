#include "engine/audit/loader_rules.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

/// Those of the first block whose heads are as long for values as for keys and see all of the context; null if none.
const AttentionLayer* plainAttentionOf(const Hyperparameters& model) {
    for (const BlockShape& block : model.blocks) {
        const auto* layer = std::get_if<AttentionLayer>(&block.mixer);
        if (layer != nullptr && !layer->latent && layer->window == 0)
            return layer;
    }
    return nullptr;
}

/// From llama_model::load_hparams().
std::vector<std::string> refusalsOfLlamaCpp(const DeclaredModel& declared) {
    const ModelConfig& config = declared.model->checkpoint().config;
    const Hyperparameters& model = declared.hyperparameters.value();
    std::vector<std::string> causes;
    if (!declared.settings.value().has("max_position_embeddings"))
        causes.push_back(concat(config.modelType, ".context_length is missing"));
    const AttentionLayer* layer = plainAttentionOf(model);
    if (layer == nullptr)
        return causes;
    const auto requireHeadSize = [&](std::string_view suffix, int64_t fallback) {
        const std::string key = concat(config.modelType, suffix);
        const std::optional<int64_t> stated = integerOf(member(*config.settings, key));
        if (stated.value_or(fallback) != layer->headSize)
            causes.push_back(concat(key, " is ", stated ? std::to_string(*stated) : "missing", ", but a head has ",
                                    layer->headSize, " features"));
    };
    requireHeadSize(".attention.value_length", model.width / layer->heads);
    if (config.modelType == "llama")
        requireHeadSize(".rope.dimension_count", layer->headSize);
    return causes;
}

std::vector<std::string> refusalsOfTransformers(const DeclaredModel& declared) {
    const ModelSettings& settings = declared.settings.value();
    const Hyperparameters& model = declared.hyperparameters.value();
    const Json& root = *declared.model->checkpoint().config.settings;
    const Json& config = member(root, "text_config").is_object() ? root.at("text_config") : root;
    std::vector<std::string> causes;
    // It becomes the embedding's padding_idx, which may count from either end.
    if (const int64_t padding = integerOf(member(config, "pad_token_id")).value_or(0);
        !settings.flag("centers_norms") && model.vocabulary > 0 &&
        (padding >= model.vocabulary || padding < -model.vocabulary))
        causes.push_back(
            concat("pad_token_id is ", padding, ", which is outside the ", model.vocabulary, " tokens of vocab_size"));
    return causes;
}

} // namespace

std::vector<Problem> brokenLoaderRules(const DeclaredModel& declared) {
    std::vector<Problem> problems;
    for (std::string& cause :
         declared.model->isGguf() ? refusalsOfLlamaCpp(declared) : refusalsOfTransformers(declared))
        problems.push_back({.file = declared.settings.value().file(), .cause = std::move(cause)});
    return problems;
}

} // namespace ql
