#pragma once

#include "engine/containers/checkpoint.h"
#include "engine/containers/gguf_values.h"
#include "engine/tokenizer/setting.h"

namespace ql {

/// The values of tokenizer.ggml.token_type.
enum class TokenType : uint8_t { Undefined, Normal, Unknown, Control, UserDefined, Unused, Byte };

/// A GGUF's keys, with the long lists of its tokenizer. Each function throws Error, and LoaderRefusal for a list that
/// llama.cpp refuses too.
class GgufKeys {
public:
    explicit GgufKeys(const Checkpoint& checkpoint);

    /// All keys as one object, in which long lists are only counted.
    [[nodiscard]] Setting root() const { return {*m_values, m_file}; }
    /// The key of this name under tokenizer.ggml.
    Setting operator[](std::string_view name) const;

    [[nodiscard]] const StringList& tokens() const;
    [[nodiscard]] const StringList& merges() const;
    /// One for each token. Without the list, all tokens are normal ones.
    [[nodiscard]] std::vector<TokenType> types() const;
    /// One for each token. Without the list, all are 0.
    [[nodiscard]] std::vector<float> scores() const;

private:
    /// Null if the key is missing, or holds anything else.
    template <class List>
    [[nodiscard]] const List* listOf(std::string_view name) const;
    [[nodiscard]] const StringList& strings(std::string_view name) const;
    void requireOneForEachToken(std::string_view name, size_t count, std::string_view noun) const;

    std::shared_ptr<const Json> m_values;
    std::string m_file;
    GgufLists m_lists;
};

} // namespace ql
