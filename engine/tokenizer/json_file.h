#pragma once

#include "engine/tokenizer/merges.h"

namespace ql {

/// A parsed tokenizer.json. Its two long lists, the vocabulary and the merges, never become Json values, which would
/// take ten times as long. Each function throws Error, and LoaderRefusal for what the `tokenizers` library refuses too.
class TokenizerJson {
public:
    explicit TokenizerJson(const std::filesystem::path& file);

    /// All of it, with the two lists left empty.
    [[nodiscard]] Setting root() const;
    /// model.vocab, by id.
    [[nodiscard]] StringList tokens() const;
    [[nodiscard]] Merges merges(std::shared_ptr<const Vocabulary> vocabulary) const;

private:
    struct Document;
    std::shared_ptr<const Document> m_document;
};

} // namespace ql
