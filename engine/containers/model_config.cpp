#include "engine/containers/model_config.h"

#include "engine/containers/header.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

/// In the order in which they count, after config.json.
constexpr auto kQuantizationConfigNames = std::to_array<std::string_view>(
    {"quantization_config.json", "quantize_config.json", "quant_config.json", "hf_quant_config.json"});

std::optional<std::string> readIfPresent(const fs::path& path, ModelConfig& config) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored))
        return std::nullopt;
    config.files.push_back({path, path.filename().string(), SystemFile(path, path.string()).stamp()});
    return readWholeFile(path, kMaxHeaderBytes);
}

/// Entries that only one copy has are no disagreement: auto-round adds some to config.json alone.
bool disagree(const Json& first, const Json& second) {
    if (!first.is_object() || !second.is_object())
        return !first.is_null() && !second.is_null() && first != second;
    const auto items = first.items();
    return std::any_of(items.begin(), items.end(),
                       [&](const auto& item) { return disagree(item.value(), member(second, item.key())); });
}

/// Adopts the first quantization config that is found, and notes where later copies disagree with it.
void offerQuantization(const Json& root, const std::string& text, std::vector<std::string> path,
                       const std::string& file, ModelConfig& config) {
    const Json* offered = &root;
    for (const std::string& key : path)
        offered = &member(*offered, key);
    if (!offered->is_object() || offered->empty())
        return;
    if (config.quantization) {
        std::vector<std::string> differing;
        for (const auto& [key, value] : offered->items()) {
            if (disagree(value, config.setting(key)) && key != "meta")
                differing.push_back(key);
        }
        if (!differing.empty()) {
            config.notes.push_back(concat(file, " disagrees with ", config.quantizationFile, " on ",
                                          join(differing, ", "), "; loaders use ", config.quantizationFile));
        }
        return;
    }
    config.quantization = std::make_shared<Json>(*offered);
    config.quantizationFile = file;
    if (path.empty())
        addMetadata(*offered, "quantization_config.", config.metadata);
    path.emplace_back();
    for (const auto& [key, order] : {std::pair{"extra_config", &config.extraConfigKeys},
                                     {"dynamic", &config.dynamicKeys},
                                     {"config_groups", &config.configGroupKeys}}) {
        path.back() = key;
        if (member(*offered, key).is_object())
            *order = keysInFileOrder(text, path);
    }
}

void readMainConfig(const std::string& text, const fs::path& path, ModelConfig& config) {
    config.settings = std::make_shared<const Json>(parseJson(text, path.string()));
    const Json& root = *config.settings;
    if (!root.is_object())
        throw Error(path.string(), "is not a JSON object");
    config.modelType = wordOf(member(root, "model_type")).value_or("");
    config.textModelType = wordOf(member(member(root, "text_config"), "model_type")).value_or(config.modelType);
    config.baseModel = textOf(member(root, "_name_or_path")).value_or("");
    for (const Json* level : {&root, &member(root, "text_config")}) {
        if (!config.tiesEmbeddings)
            config.tiesEmbeddings = flagOf(member(*level, "tie_word_embeddings"));
        for (const std::string_view key : {"hidden_act", "activation_function", "mlp_hidden_act", "dense_act_fn"})
            config.usesRelu |= wordOf(member(*level, key)).value_or("").starts_with("relu");
    }
    addMetadata(root, "", config.metadata);
    offerQuantization(root, text, {"quantization"}, "config.json", config); // MLX's, which its loader prefers
    offerQuantization(root, text, {"quantization_config"}, "config.json", config);
    offerQuantization(root, text, {"compression_config"}, "config.json", config);
    offerQuantization(root, text, {"text_config", "quantization_config"}, "config.json", config);
}

/// `base_model` in the YAML front matter of a model card, as a scalar or as the first item of a list.
std::string baseModelOfCard(const std::string& card) {
    static const QRegularExpression entry(
        R"(\A\x{FEFF}?---\R(?:(?!---).*\R)*?base_model:[\s\-\["']*([\w.\-]+(?:/[\w.\-]+)?)(?![\w:.\-/]))");
    return entry.match(QString::fromStdString(card)).captured(1).toStdString();
}

/// llm-compressor says only in recipe.yaml whether it ran GPTQ, AWQ or plain rounding.
void readRecipe(const fs::path& folder, ModelConfig& config) {
    static const QRegularExpression modifier(R"(^ +(\w{1,60}Modifier):)", QRegularExpression::MultilineOption);
    const QString recipe = QString::fromStdString(readIfPresent(folder / "recipe.yaml", config).value_or(""));
    QStringList modifiers;
    for (const QRegularExpressionMatch& match : modifier.globalMatch(recipe))
        modifiers << match.captured(1);
    modifiers.removeDuplicates();
    if (!modifiers.isEmpty())
        config.metadata.emplace_back("recipe.modifiers", modifiers.join(", ").toStdString());
}

void readCard(const fs::path& folder, ModelConfig& config) {
    if (std::string base = baseModelOfCard(readIfPresent(folder / "README.md", config).value_or("")); !base.empty())
        config.baseModel = std::move(base);
}

} // namespace

const Json& ModelConfig::setting(std::string_view key) const {
    static const Json none;
    return member(quantization ? *quantization : none, key);
}

std::string ModelConfig::word(std::string_view key) const {
    return lowerCase(wordOf(setting(key)).value_or(""));
}

std::string ModelConfig::method() const {
    std::string name = word("quant_method");
    if (name.starts_with("modelopt") || wordOf(member(setting("producer"), "name")) == "modelopt")
        return "modelopt";
    if (contains(name, "auto-round") || contains(name, "auto_round"))
        return "auto-round";
    return name == "sparseml" || name == "compressed_tensors" ? "compressed-tensors" : name;
}

void addMetadata(const Json& object, const std::string& prefix, Metadata& metadata) {
    constexpr size_t kLongestPrefix = 200; // every member repeats it
    for (const auto& [key, value] : object.items()) {
        if (key == "extra_config" || key == "dynamic")
            metadata.emplace_back(prefix + key, counted(value.size(), "rule"));
        else if (value.is_object() && !value.empty())
            addMetadata(value, (prefix + key).substr(0, kLongestPrefix) + ".", metadata);
        else if (key.ends_with("name_or_path")) // the publisher's local folders have no place in a shared report
            metadata.emplace_back(prefix + key, fileNameIn(displayText(value)));
        else
            metadata.emplace_back(prefix + key, displayText(value));
    }
}

bool isConfigName(std::string_view name) {
    return name == "config.json" || name == kAdapterConfigName || std::ranges::contains(kQuantizationConfigNames, name);
}

ModelConfig readModelConfig(const fs::path& folder) {
    ModelConfig config;
    if (const auto text = readIfPresent(folder / "config.json", config))
        readMainConfig(*text, folder / "config.json", config);
    for (const std::string_view name : kQuantizationConfigNames) {
        const std::string file(name);
        if (const auto text = readIfPresent(folder / file, config))
            offerQuantization(parseJson(*text, (folder / file).string()), *text, {}, file, config);
    }
    readRecipe(folder, config);
    readCard(folder, config);
    return config;
}

ModelConfig readAdapterConfig(const fs::path& folder) {
    ModelConfig config;
    const fs::path path = folder / kAdapterConfigName;
    config.adapterText = readIfPresent(path, config).value_or("{}");
    const Json root = parseJson(config.adapterText, path.string());
    config.baseModel = textOf(member(root, "base_model_name_or_path")).value_or("");
    addMetadata(root, "", config.metadata);
    return config;
}

ModelConfig configOfText(const std::string& text, const fs::path& path) {
    ModelConfig config;
    const Json root = parseJson(text, path.string());
    if (root.contains("quant_method") || root.contains("bits") || member(root, "quantization").contains("quant_algo"))
        offerQuantization(root, text, {}, path.filename().string(), config);
    else
        readMainConfig(text, path, config);
    return config;
}

ModelConfig configOfGguf(const fs::path& folder, std::shared_ptr<const Json> values) {
    constexpr std::string_view kHub = "https://huggingface.co/";
    ModelConfig config{.settings = std::move(values)};
    config.modelType = textOf(member(*config.settings, "general.architecture")).value_or("");
    config.textModelType = config.modelType;
    // Not general.base_model, which names what the original itself was tuned from.
    if (const auto url = textOf(member(*config.settings, "general.source.repo_url")); url && url->starts_with(kHub))
        config.baseModel = url->substr(kHub.size());
    readCard(folder, config);
    return config;
}

} // namespace ql
