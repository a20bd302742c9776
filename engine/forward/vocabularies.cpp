#include "engine/forward/vocabularies.h"

#include "engine/core/text.h"

namespace ql {

int64_t sharedVocabulary(const SpelledModel& reference, const SpelledModel& candidate, const Batch& batch) {
    const auto refuse = [](const std::string& evidence) {
        throw Error({}, {}, "it has another vocabulary than the reference: " + evidence, Error::Kind::ShapeMismatch);
    };
    const Roles& theirs = *reference.network.roles();
    const Roles& ours = *candidate.network.roles();
    // llama.cpp's converter cuts off the rows that Gemma has beyond its tokenizer's tokens.
    const bool mayBeCut = ours.model().isGguf() != theirs.model().isGguf() && ours.mayBePadded({"token_embd"}) &&
                          theirs.mayBePadded({"token_embd"});
    const int64_t ourSize = candidate.network.vocabulary();
    const int64_t theirSize = reference.network.vocabulary();
    if (ourSize != theirSize && !mayBeCut)
        refuse(concat(ourSize, " tokens against ", theirSize));
    // Only the text's own tokens must agree, because publishers rename spare ones at will.
    const size_t spelled = std::min(reference.spellings.size(), candidate.spellings.size());
    for (const TokenId token : batch.tokens()) {
        const auto id = static_cast<size_t>(token);
        if (id < spelled && candidate.spellings[id] != reference.spellings[id])
            refuse(concat("its token ", token, " is '", candidate.spellings[id], "', and the reference's is '",
                          reference.spellings[id], "'"));
    }
    return std::min(ourSize, theirSize);
}

} // namespace ql
