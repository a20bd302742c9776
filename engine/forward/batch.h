#pragma once

#include "engine/tokenizer/tokenizer.h"

namespace ql {

/// The tokens that a model is run on: contexts that know nothing of each other, laid end to end.
class Batch {
public:
    struct Context {
        int64_t start = 0;
        int64_t length = 0;
    };

    /// Fewer leave no prediction to score.
    static constexpr int64_t kLeastContext = 3;

    /// Takes at least kLeastContext tokens.
    void addContext(std::span<const TokenId> tokens);
    [[nodiscard]] Batch firstContexts(size_t count) const;

    [[nodiscard]] int64_t size() const { return std::ssize(m_tokens); }
    [[nodiscard]] const std::vector<TokenId>& tokens() const { return m_tokens; }
    /// Of each token, within its context.
    [[nodiscard]] const std::vector<int64_t>& positions() const { return m_positions; }
    [[nodiscard]] const std::vector<Context>& contexts() const { return m_contexts; }
    [[nodiscard]] int64_t longestContext() const { return m_longestContext; }
    /// The tokens whose prediction of the next one counts. As in llama-perplexity, those are the second half of each
    /// context, where the model has something to go by.
    [[nodiscard]] const std::vector<int64_t>& scored() const { return m_scored; }

    /// The token that the text goes on with after the `index`-th of those.
    [[nodiscard]] TokenId nextOfScored(int64_t index) const {
        return m_tokens[static_cast<size_t>(m_scored[static_cast<size_t>(index)] + 1)];
    }

private:
    std::vector<TokenId> m_tokens;
    std::vector<int64_t> m_positions;
    std::vector<Context> m_contexts;
    std::vector<int64_t> m_scored;
    int64_t m_longestContext = 0;
};

} // namespace ql
