#include "engine/tokenizer/added_tokens.h"

#include "engine/tokenizer/characters.h"

#include <algorithm>

namespace ql {
namespace {

bool touchesWord(std::string_view before, std::string_view after) {
    return (!before.empty() && isWordCharacter(lastCharacterOf(before).code)) ||
           (!after.empty() && isWordCharacter(firstCharacterOf(after).code));
}

std::string_view withoutLastWhitespace(std::string_view text) {
    while (!text.empty() && isWhitespace(lastCharacterOf(text).code))
        text.remove_suffix(lastCharacterOf(text).byteCount);
    return text;
}

size_t endOfWhitespace(std::string_view text, size_t position) {
    while (position < text.size() && isWhitespace(firstCharacterOf(text.substr(position)).code))
        position += firstCharacterOf(text.substr(position)).byteCount;
    return position;
}

} // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : m_tokens(std::move(tokens)) {
    std::erase_if(m_tokens, [](const AddedToken& token) { return token.text.empty(); });
    std::ranges::sort(m_tokens, {}, [](const AddedToken& token) { return std::tie(token.text, token.id); });
    const auto repeats = std::ranges::unique(m_tokens, {}, &AddedToken::text);
    m_tokens.erase(repeats.begin(), repeats.end());
    for (const AddedToken& token : m_tokens)
        m_firstBytes.set(static_cast<uint8_t>(token.text.front()));
}

const AddedToken* AddedTokenFinder::longestAtStartOf(std::string_view text) const {
    if (!m_firstBytes.test(static_cast<uint8_t>(text.front())))
        return nullptr;
    // The tokens that agree with the text so far stand together, the shortest first. Each byte narrows them down.
    const AddedToken* longest = nullptr;
    std::span<const AddedToken> agreeing = m_tokens;
    for (size_t place = 0; place < text.size() && !agreeing.empty(); ++place) {
        const auto byteOf = [place](const AddedToken& token) { return static_cast<uint8_t>(token.text[place]); };
        agreeing = std::ranges::equal_range(agreeing, static_cast<uint8_t>(text[place]), {}, byteOf);
        if (!agreeing.empty() && agreeing.front().text.size() == place + 1) {
            longest = &agreeing.front();
            agreeing = agreeing.subspan(1);
        }
    }
    return longest;
}

std::vector<AddedTokenFinder::Section> AddedTokenFinder::sectionsOf(std::string_view text,
                                                                    const std::stop_token& stop) const {
    std::vector<Section> sections;
    size_t taken = 0; // the bytes before this are in a section, or were swallowed
    const auto addText = [&](std::string_view between) {
        if (!between.empty())
            sections.push_back({.text = between, .isAtStart = taken == 0});
    };
    for (size_t position = 0; position < text.size();) {
        throwIfCancelled(stop);
        const size_t start = position;
        const AddedToken* token = longestAtStartOf(text.substr(start));
        position += token ? token->text.size() : 1;
        if (!token || (token->isSingleWord && touchesWord(text.substr(0, start), text.substr(position))))
            continue;
        // A token of whitespace still counts where the token before it has swallowed that whitespace.
        const std::string_view between = text.substr(taken, std::max(start, taken) - taken);
        addText(token->stripsLeft ? withoutLastWhitespace(between) : between);
        sections.push_back({.token = token->id});
        taken = token->stripsRight ? endOfWhitespace(text, std::max(position, taken)) : position;
    }
    addText(text.substr(taken));
    return sections;
}

} // namespace ql
