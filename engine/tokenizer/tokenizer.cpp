#include "engine/tokenizer/tokenizer.h"

#include "engine/tokenizer/encoder.h"
#include "engine/tokenizer/gguf_source.h"
#include "engine/tokenizer/json_source.h"
#include "engine/tokenizer/side_files.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

struct Loaded {
    Encoder encoder;
    std::optional<TokenId> addedBos;
};

std::optional<Loaded> loadFromGguf(const Checkpoint& checkpoint) {
    const GgufKeys keys(checkpoint);
    if (!hasTokenizer(keys))
        return std::nullopt;
    if (lacksPreTokenizer(keys))
        throw keys["pre"].error("is missing, so the way to split a text is not known; convert the model again",
                                Error::Kind::Unsupported);
    return Loaded{Encoder(describeTokenizer(keys, tokenTableOf(keys))), addedBosOf(keys)};
}

std::optional<Loaded> loadFromFolder(const Checkpoint& checkpoint) {
    const std::optional<fs::path> path = sideFileOf(checkpoint, kTokenizerName);
    if (!path) {
        if (const std::optional<Problem> unread = unreadTokenizerOf(checkpoint))
            throw Error(*unread);
        return std::nullopt;
    }
    const TokenizerJson file(*path);
    const TokenTable tokens = tokenTableOf(file);
    Loaded loaded{Encoder(describeTokenizer(file, tokens))};

    const Setting postProcessor = file.root()["post_processor"];
    Framing framing = framingOf(postProcessor);
    // As in llama.cpp's converter, the config has a say only where there is no post-processor.
    if (const auto config = sideFileOf(checkpoint, kTokenizerConfigName); config && !postProcessor.isSet())
        framing = overruledBy(Setting(readSideObject(*config), std::string(kTokenizerConfigName)), framing, tokens);
    // GLM-4 puts two tokens in front, neither of which is a BOS. Its GGUF adds none either.
    if (framing.before.size() == 1)
        loaded.addedBos = framing.before.front();
    return loaded;
}

} // namespace

struct Tokenizer::Parts : Loaded {};

std::optional<Tokenizer> Tokenizer::of(const Checkpoint& checkpoint) {
    std::optional<Loaded> loaded =
        checkpoint.container == Container::Gguf ? loadFromGguf(checkpoint) : loadFromFolder(checkpoint);
    if (!loaded)
        return std::nullopt;
    Tokenizer tokenizer;
    tokenizer.m_parts = std::make_shared<const Parts>(std::move(*loaded));
    return tokenizer;
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, const std::stop_token& stop) const {
    return m_parts->encoder.encode(text, stop);
}

std::string Tokenizer::bytesOf(TokenId token) const {
    return m_parts->encoder.bytesOf(token);
}

std::optional<TokenId> Tokenizer::addedBos() const {
    return m_parts->addedBos;
}

std::vector<std::string> vocabularyOf(const Checkpoint& checkpoint) {
    const std::optional<TokenTable> tokens = tokenTableOf(checkpoint);
    std::vector<std::string> spellings;
    for (TokenId id = 0; tokens && id < tokens->end(); ++id)
        spellings.emplace_back(tokens->spellingOf(id));
    return spellings;
}

std::vector<SourceFile> tokenizerFilesOf(const Checkpoint& checkpoint) {
    std::vector<SourceFile> files;
    for (const std::string_view name : {kTokenizerName, kTokenizerConfigName}) {
        if (const std::optional<fs::path> file = sideFileOf(checkpoint, name))
            files.push_back({*file, std::string(name), SystemFile(*file, file->string()).stamp()});
    }
    return files;
}

} // namespace ql
