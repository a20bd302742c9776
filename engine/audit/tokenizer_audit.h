#pragma once

#include "engine/containers/checkpoint.h"
#include "engine/report/audit.h"

namespace ql {

struct TokenizerFacts;

/// All that one model says of its tokenizer. Immutable and cheap to copy, so that any thread may use it.
class TokenizerProfile {
public:
    /// Throws no Error: what cannot be read becomes an obstacle or a defect. May throw Cancelled.
    explicit TokenizerProfile(const Checkpoint& checkpoint, const std::stop_token& stop = {});

    [[nodiscard]] const TokenizerFacts& facts() const { return *m_facts; }

private:
    std::shared_ptr<const TokenizerFacts> m_facts;
};

/// Checks a tokenizer by itself, against the rows of the model's token embedding, and against the reference's
/// tokenizer. `reference` may be null.
Audit auditTokenizer(const TokenizerProfile& model, const TokenizerProfile* reference,
                     std::optional<int64_t> embeddingRows);

} // namespace ql
