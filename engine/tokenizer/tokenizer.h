#pragma once

#include "engine/containers/checkpoint.h"

#include <span>

namespace ql {

using TokenId = int32_t;

/// A model's own tokenizer. Immutable, so that any thread may use it.
class Tokenizer {
public:
    /// Reads tokenizer.json beside the weights, or the GGUF's keys. Nothing if the model comes without a tokenizer.
    /// Throws Error, naming the file and the setting, for one that is damaged or of a kind that is not known.
    static std::optional<Tokenizer> of(const Checkpoint& checkpoint);

    /// The ids of `text`, which is UTF-8, without any that the tokenizer would put around it.
    [[nodiscard]] std::vector<TokenId> encode(std::string_view text, const std::stop_token& stop = {}) const;
    /// The bytes that a token stands for. They may be only a part of a character. Empty for an unknown id.
    [[nodiscard]] std::string bytesOf(TokenId token) const;
    /// The token that it puts before every text, if it does.
    [[nodiscard]] std::optional<TokenId> addedBos() const;

private:
    struct Parts;
    std::shared_ptr<const Parts> m_parts;
};

/// Each id's token as the vocabulary spells it, which is the same in tokenizer.json and in a GGUF made from it. It
/// needs no more than the list of tokens, whatever the kind of tokenizer. Empty if the model has none. Throws Error.
std::vector<std::string> vocabularyOf(const Checkpoint& checkpoint);

/// The files beside a model's weights that the two above read, of those that exist. Empty for a GGUF.
std::vector<SourceFile> tokenizerFilesOf(const Checkpoint& checkpoint);

} // namespace ql
