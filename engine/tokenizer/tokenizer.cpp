#include "engine/tokenizer/tokenizer.h"

#include "engine/tokenizer/gguf_source.h"
#include "engine/tokenizer/json_source.h"
#include "engine/tokenizer/spelling.h"

#include <algorithm>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTokenizerName = "tokenizer.json";
constexpr std::string_view kConfigName = "tokenizer_config.json";
/// Other forms of a tokenizer, from which transformers can write a tokenizer.json.
constexpr auto kUnreadNames =
    std::to_array<std::string_view>({"tokenizer.model", "tekken.json", "vocab.json", "merges.txt", "vocab.txt"});

std::optional<fs::path> fileBesideWeights(const Checkpoint& checkpoint, std::string_view name) {
    std::error_code ignored;
    const fs::path folder =
        fs::is_directory(checkpoint.path, ignored) ? checkpoint.path : checkpoint.path.parent_path();
    return fs::is_regular_file(folder / name, ignored) ? std::optional(folder / name) : std::nullopt;
}

std::optional<TokenizerDescription> describeTokenizer(const Checkpoint& checkpoint) {
    if (checkpoint.container == Container::Gguf)
        return describeGgufTokenizer(*checkpoint.files.front());
    if (const std::optional<fs::path> file = fileBesideWeights(checkpoint, kTokenizerName))
        return describeJsonTokenizer(*file, fileBesideWeights(checkpoint, kConfigName));
    for (const std::string_view name : kUnreadNames) {
        if (const std::optional<fs::path> file = fileBesideWeights(checkpoint, name))
            throw Error(file->string(), {},
                        "is a form of tokenizer that is not read; tokenizer.json is needed, which transformers writes "
                        "with AutoTokenizer's save_pretrained()",
                        Error::Kind::Unsupported);
    }
    return std::nullopt;
}

} // namespace

struct Tokenizer::Parts {
    explicit Parts(TokenizerDescription described) : description(std::move(described)) {
        std::vector<AddedToken> raw;
        std::vector<AddedToken> normal;
        for (AddedToken token : description.addedTokens) {
            if (token.isNormalized)
                token.text = normalized(token.text, {});
            addedTexts.emplace(token.id, token.text);
            (token.isNormalized ? normal : raw).push_back(std::move(token));
        }
        rawTokens = AddedTokenFinder(std::move(raw));
        normalizedTokens = AddedTokenFinder(std::move(normal));
    }

    [[nodiscard]] std::string normalized(std::string_view text, const std::stop_token& stop) const {
        std::vector<TextPiece> pieces = applySteps(description.normalizer, {std::string(text)}, description.file, stop);
        return pieces.empty() ? std::string() : std::move(pieces.front().text);
    }

    /// Encodes the text between two of the added tokens that are found before normalizing.
    void encodeSection(const AddedTokenFinder::Section& raw, std::vector<TokenId>& ids,
                       const std::stop_token& stop) const {
        const std::string text = normalized(raw.text, stop);
        for (const AddedTokenFinder::Section& section : normalizedTokens.sectionsOf(text, stop)) {
            if (section.token) {
                ids.push_back(*section.token);
                continue;
            }
            TextPiece piece{std::string(section.text), raw.isAtStart && section.isAtStart};
            for (const TextPiece& word : applySteps(description.preTokenizer, std::move(piece), description.file, stop))
                description.bpe.encode(word.text, ids, stop);
        }
    }

    [[nodiscard]] bool isByteLevel() const {
        return std::ranges::any_of(description.preTokenizer,
                                   [](const TextStep& step) { return std::holds_alternative<SpellBytesStep>(step); });
    }

    TokenizerDescription description;
    AddedTokenFinder rawTokens;
    AddedTokenFinder normalizedTokens;
    std::unordered_map<TokenId, std::string> addedTexts;
};

std::optional<Tokenizer> Tokenizer::of(const Checkpoint& checkpoint) {
    std::optional<TokenizerDescription> description = describeTokenizer(checkpoint);
    if (!description)
        return std::nullopt;
    Tokenizer tokenizer;
    tokenizer.m_parts = std::make_shared<const Parts>(std::move(*description));
    return tokenizer;
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const std::stop_token& stop) const {
    std::vector<TokenId> ids;
    for (const AddedTokenFinder::Section& section : m_parts->rawTokens.sectionsOf(text, stop)) {
        if (section.token)
            ids.push_back(*section.token);
        else
            m_parts->encodeSection(section, ids, stop);
    }
    return ids;
}

std::string Tokenizer::bytesOf(TokenId token) const {
    const bool isByteLevel = m_parts->isByteLevel();
    if (const auto added = m_parts->addedTexts.find(token); added != m_parts->addedTexts.end())
        return isByteLevel ? added->second : bytesOfSentencePiece(added->second);
    const std::vector<std::string>& tokens = m_parts->description.bpe.vocabulary.tokens();
    if (token < 0 || token >= std::ssize(tokens))
        return {};
    const std::string& spelling = tokens[static_cast<size_t>(token)];
    return isByteLevel ? bytesOfByteLevel(spelling) : bytesOfSentencePiece(spelling);
}

std::optional<TokenId> Tokenizer::addedBos() const {
    return m_parts->description.addedBos;
}

std::vector<std::string> vocabularyOf(const Checkpoint& checkpoint) {
    if (checkpoint.container == Container::Gguf)
        return readGgufVocabulary(*checkpoint.files.front());
    const std::optional<fs::path> file = fileBesideWeights(checkpoint, kTokenizerName);
    return file ? readJsonVocabulary(*file) : std::vector<std::string>();
}

std::vector<SourceFile> tokenizerFilesOf(const Checkpoint& checkpoint) {
    std::vector<SourceFile> files;
    if (checkpoint.container == Container::Gguf)
        return files;
    for (const std::string_view name : {kTokenizerName, kConfigName}) {
        if (const std::optional<fs::path> file = fileBesideWeights(checkpoint, name))
            files.push_back({*file, std::string(name), SystemFile(*file, file->string()).stamp()});
    }
    return files;
}

} // namespace ql
