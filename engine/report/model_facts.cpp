#include "engine/report/model_facts.h"

#include "engine/containers/stored_tensor.h"
#include "engine/core/text.h"
#include "engine/report/gguf_recipes.h"

#include <map>
#include <set>

namespace ql {
namespace {

/// The value of the first of `keys` that the model has; empty if it has none.
std::string firstValue(const ModelInfo& model, std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) {
        if (const std::optional<std::string> value = valueOf(model.metadata, key); value && *value != "null")
            return *value;
    }
    return {};
}

/// A GGUF has its sizes under the name of its architecture, and a multimodal config under text_config.
std::string settingOf(const ModelInfo& model, std::string_view inGguf, std::initializer_list<std::string> inConfig) {
    std::string value = firstValue(model, {concat(firstValue(model, {"general.architecture"}), ".", inGguf)});
    for (const std::string& key : inConfig) {
        if (value.empty())
            value = firstValue(model, {concat("text_config.", key), key});
    }
    return value;
}

std::string withUnit(const std::string& value, std::string_view unit) {
    return value.empty() ? "" : concat(value, " ", unit);
}

std::string joinedKnown(std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts, ", ");
}

bool hasImportanceMatrix(const ModelInfo& model) {
    return !firstValue(model, {"quantize.imatrix.file", "quantize.imatrix.entries_count"}).empty();
}

std::string architectureOf(const ModelInfo& model) {
    const std::string experts =
        settingOf(model, "expert_count", {"num_experts", "num_local_experts", "n_routed_experts"});
    const std::string active = settingOf(model, "expert_used_count", {"num_experts_per_tok"});
    return joinedKnown({firstValue(model, {"general.architecture", "model_type", "_class_name"}),
                        withUnit(settingOf(model, "block_count", {"num_hidden_layers", "n_layer"}), "blocks"),
                        withUnit(settingOf(model, "embedding_length", {"hidden_size", "n_embd"}), "wide"),
                        experts == "0" ? "" : withUnit(experts, "experts"),
                        experts.empty() || experts == "0" ? "" : withUnit(active, "of them per token")});
}

std::string describeMethod(const ModelInfo& model) {
    if (model.quantized && !ggufFileTypeOf(model).empty())
        return "llama.cpp";
    const std::string steps = firstValue(model, {"quantization_config.iters"});
    if (steps.empty())
        return methodOf(model);
    return joinedKnown({methodOf(model), steps == "0" ? "not tuned" : concat("tuned for ", steps, " steps")});
}

std::string describeImportanceMatrix(const ModelInfo& model) {
    if (!hasImportanceMatrix(model))
        return model.quantized && !ggufFileTypeOf(model).empty() ? "none recorded" : "";
    const std::string dataset = firstValue(model, {"quantize.imatrix.dataset"});
    return joinedKnown({"yes", firstValue(model, {"quantize.imatrix.file"}), dataset.empty() ? "" : "from " + dataset,
                        withUnit(firstValue(model, {"quantize.imatrix.chunks_count"}), "chunks")});
}

/// What a LoRA merge report says of itself.
std::string describeMerge(const ModelInfo& model) {
    const std::string applied = firstValue(model, {"applied_module_count"});
    const std::string all = firstValue(model, {"lora_module_count"});
    return joinedKnown({firstValue(model, {"status"}),
                        applied.empty() || all.empty() ? "" : concat(applied, " of ", all, " modules applied")});
}

} // namespace

std::string ggufFileTypeOf(const ModelInfo& model) {
    const GgufRecipe* recipe = ggufRecipeOf(model.metadata);
    return recipe == nullptr ? "" : std::string(recipe->name);
}

std::string typeNameOf(const ModelInfo& model) {
    const std::string fileType = ggufFileTypeOf(model);
    // Tools that write a GGUF's tensors themselves often leave the file type of the original in it.
    const bool isPlainFileType = fileType == "F32" || fileType == "F16" || fileType == "BF16";
    return fileType.empty() || isPlainFileType == model.quantized ? model.format : fileType;
}

std::string methodOf(const ModelInfo& model) {
    if (hasImportanceMatrix(model))
        return "imatrix";
    if (const std::string modifiers = firstValue(model, {"recipe.modifiers"}); !modifiers.empty()) {
        std::vector<std::string_view> methods;
        for (const std::string_view modifier : split(modifiers, ' ')) {
            if (const std::string_view name = modifier.substr(0, modifier.rfind("Modifier")); name != "Quantization")
                methods.push_back(name);
        }
        return methods.empty() ? "plain rounding" : join(methods, " + ");
    }
    return firstValue(model, {"quantization_config.quant_method", "text_config.quantization_config.quant_method"});
}

std::string typeAndMethodOf(const ModelInfo& model) {
    return joinedKnown({typeNameOf(model), methodOf(model)});
}

std::string originalNamedBy(const ModelInfo& model) {
    return model.baseModel.empty() && model.quantized ? firstValue(model, {"general.name"}) : model.baseModel;
}

std::vector<std::string> briefFactsOf(const ModelInfo& model) {
    const std::optional<double> bits = model.bitsPerWeight();
    std::vector<std::string> facts{typeNameOf(model), model.size() > 0 ? humanBytes(model.size()) : "",
                                   bits ? fixedNumber(*bits, 2) + " bits/weight" : ""};
    std::erase(facts, "");
    return facts;
}

std::vector<std::pair<std::string, std::string>> factsOf(const Report& report, CandidateId candidate) {
    const ModelInfo& model = report.candidates[candidate];
    const std::optional<double> bits = model.bitsPerWeight();
    const bool hasParameters = model.weights > 0 && !model.isAdapter;
    const double quantizedShare = static_cast<double>(model.quantizedWeights) / static_cast<double>(model.weights);
    std::vector<std::pair<std::string, std::string>> facts{
        {"Architecture", architectureOf(model)},
        {"Parameters", hasParameters
                           ? joinedKnown({humanCount(static_cast<uint64_t>(model.weights)),
                                          model.quantized ? percent(quantizedShare) + " of them quantized" : ""})
                           : ""},
        {"Context", withUnit(settingOf(model, "context_length", {"max_position_embeddings", "n_positions"}), "tokens")},
        {"Type", typeNameOf(model)},
        {"Size", model.size() > 0 ? humanBytes(model.size()) : ""},
        {"Bits per weight",
         bits ? fixedNumber(*bits, 2) + (model.quantized ? ", with scales and all tensors" : "") : ""},
        {"Method", describeMethod(model)},
        {"Importance matrix", describeImportanceMatrix(model)},
        {"Merge", report.origin == Origin::MergeReport ? describeMerge(model) : ""},
        {"Original", originalNamedBy(model)},
        // The converter copies this from the original's card, so it names what the original was tuned from.
        {"Derived from", firstValue(model, {"general.base_model.0.repo_url", "general.base_model.0.name"})}};
    std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
    return facts;
}

ShortLabels::ShortLabels(const Report& report) {
    constexpr size_t kShortEnough = 16;
    std::map<std::string_view, size_t> labelsByPrefix;
    for (const ModelInfo& model : report.candidates) {
        labels.push_back(model.label);
        // A dot may be part of a version, and an underscore part of a type.
        for (size_t dash = 0; model.label.size() > kShortEnough && dash + 1 < model.label.size(); ++dash) {
            if (model.label[dash] == '-')
                ++labelsByPrefix[std::string_view(model.label).substr(0, dash + 1)];
        }
    }
    // The prefix that most labels have, and of those the longest.
    const auto best = std::ranges::max_element(
        labelsByPrefix, {}, [](const auto& item) { return std::pair(item.second, item.first.size()); });
    if (best == labelsByPrefix.end() || best->second < 2)
        return;

    std::vector<std::string> shortened = labels;
    for (std::string& label : shortened) {
        if (label.starts_with(best->first) && label != best->first)
            label.erase(0, best->first.size());
    }
    if (std::set(shortened.begin(), shortened.end()).size() == labels.size()) {
        prefix = best->first;
        labels = std::move(shortened);
    }
}

std::string_view overridingRuleOf(const ModelInfo& model, const Entry& entry) {
    return model.overrides->dialect == Dialect::StoredTypes ? std::string_view() : entry.storage->overridingRule;
}

} // namespace ql
