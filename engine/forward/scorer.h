#pragma once

#include "engine/forward/logits.h"
#include "engine/forward/trace.h"

namespace ql {

/// A candidate that can be run, and the number of tokens that it shares with the reference.
struct RunnableCandidate {
    std::shared_ptr<const Network> network;
    int64_t vocabulary = 0;
};

/// Holds candidates to one run of the reference. Its methods throw Cancelled.
class Scorer {
public:
    /// The trace is whole. All arguments must outlive this, and `tokenizer` may be null.
    Scorer(const Network& reference, const Trace& trace, const Tokenizer* tokenizer, Pass& pass)
        : m_reference(reference), m_trace(trace), m_tokenizer(tokenizer), m_pass(pass) {}

    /// Runs one after another, and then all their heads beside the reference's. They share one size of vocabulary. A
    /// candidate that fails has a problem; Error is thrown for the reference alone.
    [[nodiscard]] std::vector<OutputError> score(std::span<const RunnableCandidate> candidates) const;
    /// For the reference as a model alone. Throws Error.
    [[nodiscard]] OutputError scoreAlone() const;
    /// Nothing if even plain rounding gives NaN. Throws Error.
    [[nodiscard]] std::optional<Control> control(const RunnableCandidate& candidate, const Divergence& measured) const;

private:
    [[nodiscard]] Predictor referencePredictor() const { return {m_reference.head(), &m_trace.lastStates}; }
    void addScores(const HeadComparison& comparison, OutputError& output) const;

    const Network& m_reference;
    const Trace& m_trace;
    const Tokenizer* m_tokenizer;
    Pass& m_pass;
};

/// The first contexts, which are enough for a control.
Batch controlBatchOf(const Batch& batch);

/// Records that the model of `owner` gave NaN or overflowed.
void markNonFinite(OutputError& output, const Stage& stage, Problem::Owner owner);

} // namespace ql
