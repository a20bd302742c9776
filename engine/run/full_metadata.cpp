#include "engine/run/full_metadata.h"

#include "engine/core/text.h"
#include "engine/tokenizer/side_files.h"
#include "engine/tokenizer/token_table.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include <map>
#include <ranges>

namespace ql {
namespace {

namespace fs = std::filesystem;

void addSideFile(const fs::path& path, Metadata& metadata) {
    const std::string name = path.stem().string();
    try {
        if (path.extension() != ".json") {
            metadata.emplace_back(name, readSideText(path));
            return;
        }
        Json root = readSideObject(path);
        // Each has six settings, which would bury all else.
        if (const Json& added = member(root, "added_tokens_decoder"); added.is_object())
            root["added_tokens_decoder"] = counted(added.size(), "token");
        addMetadata(root, name + ".", metadata);
    } catch (const Error& error) {
        metadata.emplace_back(name, concat("cannot be read: ", error.problem().cause));
    }
}

/// "2" becomes "2 (<|im_end|>)", and likewise each number of a list.
std::string withTextOfIds(const std::string& value, const TokenTable& tokens) {
    static const QRegularExpression number(R"((?<![\d.-])\d+)");
    std::vector<TokenId> ids;
    for (const QRegularExpressionMatch& match : number.globalMatch(QString::fromStdString(value)))
        ids.push_back(parseIndex(match.captured().toStdString()).value_or(kMaxTokens));
    return ids.empty() ? value : concat(value, " (", tokens.shown(ids), ")");
}

} // namespace

Metadata fullMetadataOf(const Checkpoint& checkpoint) {
    Metadata metadata = checkpoint.metadata;
    for (const std::string_view name : {kGenerationConfigName, kTokenizerConfigName, kChatTemplateName}) {
        if (const std::optional<fs::path> file = sideFileOf(checkpoint, name))
            addSideFile(*file, metadata);
    }
    try {
        const std::optional<TokenTable> tokens = tokenTableOf(checkpoint);
        for (auto& [key, value] : metadata) {
            if (tokens && key.ends_with("_token_id"))
                value = withTextOfIds(value, *tokens);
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
