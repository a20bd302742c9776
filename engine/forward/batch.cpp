#include "engine/forward/batch.h"

namespace ql {

void Batch::addContext(std::span<const TokenId> tokens) {
    const Context context{size(), std::ssize(tokens)};
    m_contexts.push_back(context);
    m_longestContext = std::max(m_longestContext, context.length);
    m_tokens.insert(m_tokens.end(), tokens.begin(), tokens.end());
    for (int64_t position = 0; position < context.length; ++position) {
        m_positions.push_back(position);
        if (position >= context.length / 2 && position + 1 < context.length)
            m_scored.push_back(context.start + position);
    }
}

Batch Batch::firstContexts(size_t count) const {
    Batch first;
    for (const Context& context : std::span(m_contexts).first(count))
        first.addContext({m_tokens.data() + context.start, static_cast<size_t>(context.length)});
    return first;
}

} // namespace ql
