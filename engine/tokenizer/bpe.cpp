#include "engine/tokenizer/bpe.h"

#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/spelling.h"

#include <queue>

namespace ql {
namespace {

/// Empty unless the vocabulary has a token for each byte.
std::vector<TokenId> byteTokensOf(std::string_view character, const Vocabulary& vocabulary) {
    std::vector<TokenId> tokens;
    for (const char byte : character) {
        const std::optional<TokenId> token = vocabulary.find(byteTokenSpelling(static_cast<uint8_t>(byte)));
        if (!token)
            return {};
        tokens.push_back(*token);
    }
    return tokens;
}

std::vector<TokenId> unmergedTokensOf(std::string_view word, const Bpe& bpe) {
    std::vector<TokenId> tokens;
    tokens.reserve(word.size());
    while (!word.empty()) {
        const std::string_view character = word.substr(0, firstCharacterOf(word).byteCount);
        word.remove_prefix(character.size());
        if (const std::optional<TokenId> token = bpe.vocabulary->find(character)) {
            tokens.push_back(*token);
            continue;
        }
        const auto bytes = bpe.fallsBackToBytes ? byteTokensOf(character, *bpe.vocabulary) : std::vector<TokenId>();
        tokens.insert(tokens.end(), bytes.begin(), bytes.end());
        const bool fuses = bpe.fusesUnknown && !tokens.empty() && tokens.back() == bpe.unknown;
        if (bytes.empty() && bpe.unknown && !fuses)
            tokens.push_back(*bpe.unknown);
    }
    return tokens;
}

/// A word's tokens as a linked list, with a queue of the merges that are possible among them.
class MergingWord {
public:
    MergingWord(const std::vector<TokenId>& tokens, const Merges& merges) : m_merges(merges) {
        m_links.reserve(tokens.size());
        for (size_t place = 0; place < tokens.size(); ++place) {
            const size_t previous = place > 0 ? place - 1 : kNowhere;
            const size_t next = place + 1 < tokens.size() ? place + 1 : kNowhere;
            m_links.push_back({tokens[place], previous, next});
        }
        for (size_t place = 0; place < tokens.size(); ++place)
            offerMergeAt(place);
    }

    void mergeAll(const std::stop_token& stop) {
        while (!m_offers.empty()) {
            throwIfCancelled(stop);
            const Offer offer = m_offers.top();
            m_offers.pop();
            // An offer lapses when either of its tokens merges with another first.
            if (m_links[offer.place].mergedWithNext == offer.result)
                mergeAt(offer.place);
        }
    }

    void appendTo(std::vector<TokenId>& ids) const {
        for (size_t place = m_links.empty() ? kNowhere : 0; place != kNowhere; place = m_links[place].next)
            ids.push_back(m_links[place].token);
    }

private:
    static constexpr size_t kNowhere = SIZE_MAX;
    static constexpr TokenId kNoMerge = -1;

    struct Link {
        TokenId token = 0;
        size_t previous = kNowhere;
        size_t next = kNowhere;
        TokenId mergedWithNext = kNoMerge; ///< the token that it and the next one would become
    };

    struct Offer {
        uint32_t rank = 0;
        TokenId result = 0;
        size_t place = 0;

        /// The lowest rank goes first, and among equal ones the leftmost.
        bool operator>(const Offer& other) const { return std::tie(rank, place) > std::tie(other.rank, other.place); }
    };

    void offerMergeAt(size_t place) {
        Link& link = m_links[place];
        const std::optional<Merges::Merge> merge =
            link.next == kNowhere ? std::nullopt : m_merges.find(link.token, m_links[link.next].token);
        link.mergedWithNext = merge ? merge->result : kNoMerge;
        if (merge)
            m_offers.push({merge->rank, merge->result, place});
    }

    void mergeAt(size_t place) {
        Link& left = m_links[place];
        Link& right = m_links[left.next];
        left.token = left.mergedWithNext;
        left.next = right.next;
        right.mergedWithNext = kNoMerge;
        if (left.next != kNowhere)
            m_links[left.next].previous = place;
        if (left.previous != kNowhere)
            offerMergeAt(left.previous);
        offerMergeAt(place);
    }

    const Merges& m_merges;
    std::vector<Link> m_links;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> m_offers;
};

} // namespace

void Bpe::encode(std::string_view word, std::vector<TokenId>& ids, const std::stop_token& stop) const {
    if (const std::optional<TokenId> whole = takesWholeWords ? vocabulary->find(word) : std::nullopt) {
        ids.push_back(*whole);
        return;
    }
    MergingWord merging(unmergedTokensOf(word, *this), merges);
    merging.mergeAll(stop);
    merging.appendTo(ids);
}

} // namespace ql
