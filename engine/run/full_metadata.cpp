#include "engine/run/full_metadata.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/tokenizer/tokenizer.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include <map>
#include <ranges>

namespace ql {
namespace {

namespace fs = std::filesystem;

void addSideFile(const fs::path& path, Metadata& metadata) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored))
        return;
    const std::string name = path.stem().string();
    try {
        std::string text = readWholeFile(path, kMaxHeaderBytes);
        if (path.extension() != ".json") {
            metadata.emplace_back(name, std::move(text));
            return;
        }
        Json root = parseJson(std::move(text), path.filename().string());
        if (!root.is_object())
            throw Error(path.filename().string(), "is not a JSON object");
        // Each has six settings, which would bury all else.
        if (const Json& added = member(root, "added_tokens_decoder"); added.is_object())
            root["added_tokens_decoder"] = counted(added.size(), "token");
        addMetadata(root, name + ".", metadata);
    } catch (const Error& error) {
        metadata.emplace_back(name, concat("cannot be read: ", error.problem().cause));
    }
}

/// "2" becomes "2 (<|im_end|>)", and likewise each number of a list.
std::string withTokenText(const std::string& ids, const std::vector<std::string>& vocabulary) {
    static const QRegularExpression number(R"((?<![\d.-])\d+)");
    std::vector<std::string> tokens;
    for (const QRegularExpressionMatch& match : number.globalMatch(QString::fromStdString(ids))) {
        const qulonglong id = match.captured().toULongLong();
        tokens.push_back(id < vocabulary.size() ? vocabulary[id] : "not in the vocabulary");
    }
    return tokens.empty() ? ids : concat(ids, " (", join(tokens, ", "), ")");
}

} // namespace

Metadata fullMetadataOf(const Checkpoint& checkpoint) {
    Metadata metadata = checkpoint.metadata;
    if (checkpoint.container != Container::Gguf) { // beside a GGUF, they would be another model's
        for (const char* name : {"generation_config.json", "tokenizer_config.json", "chat_template.jinja"})
            addSideFile(checkpoint.files.front()->path.parent_path() / name, metadata);
    }
    try {
        const std::vector<std::string> vocabulary = vocabularyOf(checkpoint);
        for (auto& [key, value] : metadata) {
            if (key.ends_with("_token_id") && !vocabulary.empty())
                value = withTokenText(value, vocabulary);
        }
    } catch (const Error& error) {
        metadata.emplace_back("tokenizer", concat("cannot be read: ", error.problem().cause));
    }
    return metadata;
}

TextTable metadataTable(const std::vector<std::pair<std::string, Metadata>>& models, bool onlyDifferences) {
    TextTable table{{{"Key"}}, {}};
    std::map<std::string_view, std::vector<std::string>> valuesOfKey;
    for (size_t column = 0; const auto& [title, metadata] : models) {
        for (const auto& [key, value] : metadata)
            valuesOfKey.try_emplace(key, models.size()).first->second[column] = value;
        table.headings.push_back({title});
        ++column;
    }
    for (auto& [key, values] : valuesOfKey) {
        if (onlyDifferences && std::ranges::adjacent_find(values, std::not_equal_to()) == values.end())
            continue;
        values.emplace(values.begin(), key);
        table.rows.push_back(std::move(values));
    }
    return table;
}

std::string readableTemplate(std::string_view text) {
    static const QRegularExpression gapAtStatement(R"((?<=%\})(?=\{[{%])|(?<=\}\})(?=\{%))");
    static const QRegularExpression statement(
        R"(^\{%[-+]?\s*(?:(?<closes>end\w+)|(?<continues>else|elif)|(?<opens>for|if|macro))\b)");
    constexpr int kDeepest = 20;
    const QStringList pieces = QString::fromUtf8(QByteArrayView(text)).split(gapAtStatement);
    if (pieces.size() <= std::ranges::count(text, '\n') + 1) // its author has laid it out
        return std::string(text);

    QStringList lines;
    for (int depth = 0; QString piece : pieces) {
        const QRegularExpressionMatch match = statement.match(piece);
        depth = std::max(0, depth - (match.hasCaptured(u"closes") ? 1 : 0));
        const int indent = std::clamp(depth - (match.hasCaptured(u"continues") ? 1 : 0), 0, kDeepest);
        // The line breaks that it had are in its strings.
        lines << QString(qsizetype{4} * indent, u' ') + piece.replace(u'\n', QStringLiteral("\\n"));
        depth += match.hasCaptured(u"opens") ? 1 : 0;
    }
    return lines.join(u'\n').toStdString();
}

} // namespace ql
