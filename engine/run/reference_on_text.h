#pragma once

#include "engine/core/system.h"
#include "engine/core/threads.h"
#include "engine/forward/memory_estimate.h"
#include "engine/forward/scoring_text.h"
#include "engine/run/scoring_cache.h"

namespace ql {

struct ScoringRequest {
    /// Without one, the reference's usual text.
    std::shared_ptr<const ScoringText> text;
    BatchSize size;
    /// Also runs a Control for each candidate of an original.
    bool runsControls = false;
    int threads = availableThreads();
    bool usesCache = true;
    /// Without it, what the system has free.
    std::optional<uint64_t> memoryBytes;
};

/// A request that would not fit in memory. Its message gives the number of tokens that would.
class TooManyTokens : public Error {
public:
    using Error::Error;
};

/// A model that is checked, and a text that is tokenized for it. Output error, harm and plans all start here.
struct ReferenceOnText {
    ScoringRequest request;
    std::optional<Tokenizer> tokenizer;
    Batch batch;
    ScoredText text;
    std::shared_ptr<const Network> network;
    ScoringCache cache;
    /// How the tokenizer spells each token; empty without one.
    std::vector<std::string> spellings;

    /// Reads no weights. Throws Cancelled or Error; one that is the model's fault is marked as `owner`'s.
    ReferenceOnText(const ModelPtr& model, ScoringRequest wanted, Problem::Owner owner, const std::stop_token& stop);

    /// Throws TooManyTokens, whose message starts with `work`.
    void checkMemory(const MemoryEstimate& estimate, std::string_view work) const;
};

using ReferenceOnTextPtr = std::shared_ptr<const ReferenceOnText>;

} // namespace ql
