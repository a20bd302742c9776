#include "engine/tokenizer/gguf_keys.h"

#include "engine/core/text.h"
#include "engine/tokenizer/vocabulary.h"

namespace ql {
namespace {

constexpr std::string_view kPrefix = "tokenizer.ggml.";

} // namespace

GgufKeys::GgufKeys(const Checkpoint& checkpoint)
    : m_values(checkpoint.config.settings), m_file(checkpoint.files.front()->name) {
    // Of a split model, the first part has the keys.
    if ((*this)["tokens"].isSet())
        m_lists = readGgufLists(*checkpoint.files.front(), kPrefix);
}

Setting GgufKeys::operator[](std::string_view name) const {
    return root()[concat(kPrefix, name)];
}

template <class List>
const List* GgufKeys::listOf(std::string_view name) const {
    const auto found = m_lists.find(concat(kPrefix, name));
    return found == m_lists.end() ? nullptr : std::get_if<List>(&found->second);
}

const StringList& GgufKeys::strings(std::string_view name) const {
    const Setting key = (*this)[name];
    const auto* list = listOf<StringList>(name);
    if (!list)
        throw key.refusal(key.isSet() ? "must hold only strings" : "is missing");
    if (list->size() > kMaxTokens)
        throw key.error(concat("has more than the limit of ", kMaxTokens, " ", name));
    return *list;
}

const StringList& GgufKeys::tokens() const {
    return strings("tokens");
}

const StringList& GgufKeys::merges() const {
    return strings("merges");
}

/// llama.cpp ignores what is left over.
void GgufKeys::requireOneForEachToken(std::string_view name, size_t count, std::string_view noun) const {
    if (count < tokens().size())
        throw(*this)[name].refusal(concat("has ", counted(count, noun), " for ", counted(tokens().size(), "token")));
}

std::vector<TokenType> GgufKeys::types() const {
    std::vector<TokenType> types(tokens().size(), TokenType::Normal);
    const Setting key = (*this)["token_type"];
    if (!key.isSet())
        return types;
    const auto* listed = listOf<std::vector<int32_t>>("token_type");
    if (!listed)
        throw key.refusal("must hold only numbers of the type int32");
    requireOneForEachToken("token_type", listed->size(), "type");
    for (size_t id = 0; id < types.size(); ++id) {
        const int32_t type = (*listed)[id];
        if (type < 0 || type > static_cast<int32_t>(TokenType::Byte))
            throw key.error(concat("has no known type for token ", id));
        types[id] = static_cast<TokenType>(type);
    }
    return types;
}

std::vector<float> GgufKeys::scores() const {
    const Setting key = (*this)["scores"];
    std::vector<float> scores;
    if (const auto* floats = listOf<std::vector<float>>("scores"))
        scores = *floats;
    else if (const auto* integers = listOf<std::vector<int32_t>>("scores"))
        scores.assign(integers->begin(), integers->end());
    else if (key.isSet())
        throw key.refusal("must hold only numbers of the type float32 or int32");
    if (key.isSet())
        requireOneForEachToken("scores", scores.size(), "score");
    scores.resize(tokens().size());
    return scores;
}

} // namespace ql
