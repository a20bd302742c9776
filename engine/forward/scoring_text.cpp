#include "engine/forward/scoring_text.h"

#include "engine/core/files.h"
#include "engine/core/text.h"

#include <QStringDecoder>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxTextBytes = 64'000'000;

std::vector<TokenId> idsOfLine(std::string line, const ScoringText& text, size_t number) {
    // Spreadsheets and Python's lists separate them in their own ways.
    std::ranges::replace_if(line, [](char byte) { return contains("\t,;[]", {&byte, 1}); }, ' ');
    std::vector<TokenId> ids;
    for (const std::string_view word : split(line, ' ')) {
        if (const std::optional<int> id = parseIndex(word))
            ids.push_back(*id);
        else if (!word.empty())
            throw Error(text.name, concat("line ", number, " has '", word.substr(0, 40), "', which is no token id"));
    }
    if (!ids.empty() && std::ssize(ids) < Batch::kLeastContext)
        throw Error(text.name, concat("line ", number, " has ", counted(ids.size(), "id"),
                                      ", but a line is a context and needs at least ", Batch::kLeastContext));
    return ids;
}

} // namespace

ScoringText ScoringText::ofFile(const fs::path& path, Kind kind) {
    const std::string bytes = readWholeFile(path, kMaxTextBytes);
    QStringDecoder decoder(QStringConverter::encodingForData(bytes).value_or(QStringConverter::Utf8),
                           QStringConverter::Flag::Stateless);
    QString content = decoder(bytes);
    if (decoder.hasError() || content.contains(u'\0'))
        throw Error(path.string(), "is not text in UTF-8; save it as that");
    return {kind, path.filename().string(), content.replace("\r\n", "\n").replace(u'\r', u'\n').toStdString()};
}

ScoringText ScoringText::usualFor(const Checkpoint& checkpoint) {
    const fs::path own = checkpoint.files.front()->path.parent_path() / "scoring-text.txt";
    std::error_code ignored;
    return fs::is_regular_file(own, ignored) ? ofFile(own, Kind::Text)
                                             : ScoringText{.content = readResource("forward/default.txt")};
}

ScoringText ScoringText::forPlanning() {
    return {.name = "the built-in planning text", .content = readResource("forward/planning.txt")};
}

Batch batchOfText(const ScoringText& text, const Tokenizer& tokenizer, const BatchSize& size, int64_t trainedContext,
                  const std::stop_token& stop) {
    const int64_t wanted = size.tokens.value_or(std::max(ScoringText::kUsualTokens, size.context.value_or(0)));
    const int64_t usualContext = trainedContext >= Batch::kLeastContext
                                     ? std::min(trainedContext, ScoringText::kUsualContext)
                                     : ScoringText::kUsualContext;
    const int64_t context = size.context.value_or(std::min(usualContext, wanted));
    std::vector<TokenId> ids = tokenizer.encode(text.content, stop);
    const std::optional<TokenId> bos = tokenizer.addedBos();
    if (bos)
        ids.insert(ids.begin(), *bos);
    if (std::ssize(ids) < context) {
        throw Error(text.name.empty() ? "the built-in text" : text.name,
                    concat("it has ", counted(ids.size(), "token"), ", too few for one context of ", context,
                           "; give a longer text or a shorter --context"));
    }
    Batch batch;
    for (int64_t start = 0; start + context <= std::min(wanted, std::ssize(ids)); start += context) {
        const std::span tokens(ids.data() + start, static_cast<size_t>(context));
        tokens.front() = bos.value_or(tokens.front());
        batch.addContext(tokens);
    }
    return batch;
}

Batch batchOfIds(const ScoringText& text, const BatchSize& size) {
    Batch batch;
    for (size_t number = 0; const std::string_view line : split(text.content, '\n')) {
        const std::vector<TokenId> ids = idsOfLine(std::string(line), text, ++number);
        if (size.tokens && batch.size() + std::ssize(ids) > *size.tokens) {
            if (batch.size() == 0)
                throw Error(text.name, concat("its first context has ", ids.size(), " ids, more than --tokens allows"));
            break;
        }
        if (!ids.empty())
            batch.addContext(ids);
    }
    if (batch.size() == 0)
        throw Error(text.name, "holds no token ids");
    return batch;
}

} // namespace ql
