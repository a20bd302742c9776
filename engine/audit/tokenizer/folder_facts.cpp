// Reads the files beside a model's weights as transformers 5 does.

#include "engine/audit/tokenizer/facts.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"
#include "engine/tokenizer/json_source.h"
#include "engine/tokenizer/json_steps.h"
#include "engine/tokenizer/side_files.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSpecialTokensName = "special_tokens_map.json";
constexpr std::string_view kProcessorTemplateName = "chat_template.json";

/// One JSON file beside the weights. Its root is null if there is none.
class SideObject {
public:
    explicit SideObject(std::string_view name) : m_name(name) {}

    void read(const Checkpoint& checkpoint) {
        if (const std::optional<fs::path> file = sideFileOf(checkpoint, m_name))
            m_values = readSideObject(*file);
    }
    [[nodiscard]] Setting root() const { return {m_values, m_name}; }

private:
    std::string m_name;
    Json m_values;
};

/// The same for a file that transformers loads a model without, so that a fault in it is only an obstacle.
SideObject readOptional(const Checkpoint& checkpoint, std::string_view name, TokenizerFacts& facts) {
    SideObject object(name);
    try {
        object.read(checkpoint);
    } catch (const Error& error) {
        facts.unread = facts.unread.value_or(error.problem());
    }
    return object;
}

PipelineSetting pipelineSettingOf(const Setting& stage, std::string_view sequenceKey) {
    std::vector<std::string> types;
    for (const Setting& part : partsOf(stage, sequenceKey))
        types.push_back(part["type"].text());
    return {statementOf(stage, types.empty() ? "none" : excerptOf(join(types, " + "))), displayText(stage.value())};
}

LengthSetting lengthSettingOf(const Setting& setting, const Setting& length) {
    const std::optional<int64_t> tokens = integerOf(length.value());
    return {tokens ? statementOf(length, concat(*tokens, " tokens")) : statementOf(setting, "none"), tokens};
}

void readFraming(const Setting& postProcessor, const Setting& config, TokenizerFacts& facts) {
    const Framing framing = framingOf(postProcessor);
    facts.framing = {framing, framing, statementOf(postProcessor), statementOf(postProcessor)};
    facts.framing->alternative = overruledBy(config, framing, *facts.tokens);
}

void readTokenizerJson(const fs::path& path, const Setting& config, TokenizerFacts& facts,
                       const std::stop_token& stop) {
    const TokenizerJson file(path);
    const Setting root = file.root();
    facts.truncation = lengthSettingOf(root["truncation"], root["truncation"]["max_length"]);
    facts.padding = lengthSettingOf(root["padding"], root["padding"]["strategy"]["Fixed"]);
    throwIfCancelled(stop);
    facts.tokens = tokenTableOf(file);
    facts.source.value = counted(static_cast<size_t>(facts.tokens->end()), "token");
    facts.attempt(facts.unread, [&] { readFraming(root["post_processor"], config, facts); });
    throwIfCancelled(stop);
    facts.attempt(facts.unencodable, [&] {
        Encoder encoder(describeTokenizer(file, *facts.tokens));
        facts.merges = statementOf(root["model"]["merges"], counted(encoder.merges().listedCount(), "merge"));
        facts.pipeline = {pipelineSettingOf(root["pre_tokenizer"], "pretokenizers"),
                          pipelineSettingOf(root["normalizer"], "normalizers")};
        facts.encoder = std::move(encoder);
    });
}

void readTokenizer(const Checkpoint& checkpoint, const Setting& config, TokenizerFacts& facts,
                   const std::stop_token& stop) {
    std::optional<Problem> obstacle;
    if (const std::optional<fs::path> file = sideFileOf(checkpoint, kTokenizerName)) {
        facts.source = {.file = std::string(kTokenizerName), .key = "model.vocab", .value = "present"};
        facts.attempt(obstacle, [&] { readTokenizerJson(*file, config, facts, stop); });
    } else if (obstacle = unreadTokenizerOf(checkpoint); obstacle) {
        facts.source = {.file = obstacle->file, .value = "present"};
    } else {
        facts.source = {.file = std::string(kTokenizerName), .value = "missing"};
        return;
    }
    facts.hasTokenizer = true;
    if (obstacle)
        facts.unread = facts.unencodable = obstacle;
}

void readBuildingClass(const Setting& config, TokenizerFacts& facts) {
    const std::string stated = wordOf(config["tokenizer_class"].value()).value_or("");
    const std::string_view name = withoutSuffix(stated, "Fast");
    const bool readsWholeFile = name.empty() || name == "TokenizersBackend" || name == "PreTrainedTokenizer";
    // transformers passes over this class where it cannot be meant.
    const bool isOverruled = name == "LlamaTokenizer" && facts.encoder && facts.encoder->isByteLevel();
    if (readsWholeFile || isOverruled)
        return;
    facts.buildingClass = name;
    facts.isRebuilt = config["backend"].isSet(); // only transformers 5 writes this key
}

void readNamedTokens(const Checkpoint& checkpoint, const Setting& config, TokenizerFacts& facts) {
    // The older file counts only beside a config of its time.
    SideObject older(kSpecialTokensName);
    if (!config["added_tokens_decoder"].isSet())
        older.read(checkpoint);
    for (const auto& [role, key] : {std::pair{TokenRole::Bos, "bos_token"}, std::pair{TokenRole::Eos, "eos_token"},
                                    std::pair{TokenRole::Padding, "pad_token"}}) {
        const Setting named = older.root()[key].isSet() ? older.root()[key] : config[key];
        if (named.isSet())
            facts.namedTokens[role] = {.place = statementOf(named), .text = tokenNamedBy(named)};
    }
}

/// The setting is one template, or a list of them with their names.
void addTemplatesOf(const Setting& setting, TokenizerFacts& facts) {
    if (setting.value().is_array()) {
        for (const Setting& item : setting.items())
            facts.templates.push_back({item["name"].text(), statementOf(item, item["template"].text())});
    } else if (setting.isSet()) {
        facts.templates.push_back({std::string(kDefaultTemplate), statementOf(setting, setting.text())});
    }
}

void readTemplates(const Checkpoint& checkpoint, const Setting& config, TokenizerFacts& facts) {
    const auto addFile = [&](std::string_view name, const fs::path& file) {
        facts.templates.push_back({std::string(name), {.file = file.filename().string(), .value = readSideText(file)}});
    };
    if (const std::optional<fs::path> file = sideFileOf(checkpoint, kChatTemplateName))
        addFile(kDefaultTemplate, *file);
    for (const fs::path& file : sideFilesIn(checkpoint, "additional_chat_templates")) {
        if (file.extension() == ".jinja")
            addFile(file.stem().string(), file);
    }
    // Files of their own replace all that the JSON files have.
    if (facts.templates.empty()) {
        addTemplatesOf(config["chat_template"], facts);
        addTemplatesOf(readOptional(checkpoint, kProcessorTemplateName, facts).root()["chat_template"], facts);
    }
    facts.templatePlace = Statement{.file = std::string(kChatTemplateName)};
}

StopTokens stopTokensIn(const Setting& setting) {
    constexpr size_t kMostIds = 1024;
    StopTokens stopTokens{.place = statementOf(setting)};
    for (const Json& item : setting.value()) { // a single number iterates as a list of one
        if (stopTokens.declared.size() == kMostIds)
            break;
        if (const int64_t id = integerOf(item).value_or(-1); id >= 0 && id <= kMaxIndex)
            stopTokens.declared.push_back(static_cast<TokenId>(id));
    }
    return stopTokens;
}

void readStopTokens(const Checkpoint& checkpoint, TokenizerFacts& facts) {
    constexpr std::string_view kKey = "eos_token_id";
    const SideObject generation = readOptional(checkpoint, kGenerationConfigName, facts);
    if (generation.root().isSet()) {
        facts.stopTokens = stopTokensIn(generation.root()[kKey]);
    } else if (checkpoint.config.settings) {
        // Without the key, the default of the model's class holds, which is not known here.
        const Setting config(*checkpoint.config.settings, "config.json");
        if (const Setting stated = config[kKey].isSet() ? config[kKey] : config["text_config"][kKey]; stated.isSet())
            facts.stopTokens = stopTokensIn(stated);
    }
}

} // namespace

TokenizerFacts factsOfFolder(const Checkpoint& checkpoint, const std::stop_token& stop) {
    TokenizerFacts facts;
    facts.standsAlone = checkpoint.config.settings && checkpoint.config.adapterText.empty() &&
                        checkpoint.container != Container::Manifest;
    SideObject config(kTokenizerConfigName);
    const bool hasSoundConfig = facts.attempt(facts.unread, [&] { config.read(checkpoint); });
    readTokenizer(checkpoint, config.root(), facts, stop);
    readBuildingClass(config.root(), facts);
    readStopTokens(checkpoint, facts);
    if (hasSoundConfig) {
        facts.attempt(facts.unread, [&] { readNamedTokens(checkpoint, config.root(), facts); });
        facts.attempt(facts.unread, [&] { readTemplates(checkpoint, config.root(), facts); });
    }
    return facts;
}

} // namespace ql
