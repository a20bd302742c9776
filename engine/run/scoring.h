#pragma once

#include "engine/analysis/comparison.h"
#include "engine/forward/scorer.h"
#include "engine/run/reference_on_text.h"
#include "engine/run/work_meter.h"

namespace ql {

/// Measures the output error of a comparison's candidates, or runs one model alone. While one thread is in run(), any
/// other may call what is const.
class Scoring {
public:
    using Results = std::vector<std::pair<CandidateId, OutputError>>;

    /// Tokenizes the text, checks every model and looks into the cache, but reads no weights. Throws Cancelled,
    /// TooManyTokens, or Error if the text or the reference leaves nothing to measure.
    Scoring(const Comparison& comparison, ScoringRequest request, const std::stop_token& stop = {});

    /// Those of the candidates that need no more running for one: they are refused, cached or done.
    [[nodiscard]] Results results() const;
    [[nodiscard]] bool isFinished() const { return !m_meter.expectsWork(); }
    [[nodiscard]] ScoringProgress progress() const { return m_meter.progress(); }
    [[nodiscard]] const ReferenceOnTextPtr& reference() const { return m_reference; }

    /// Measures what is left, and calls `onResults` whenever results() has changed. Throws Cancelled; another call then
    /// goes on with the candidates that were not done.
    void run(const std::stop_token& stop = {}, const std::function<void()>& onResults = [] {});

private:
    struct Candidate {
        ModelPtr model;
        RunnableCandidate runnable; ///< without a network if it is refused
        std::optional<OutputError> output;
        bool needsControl = false;
    };

    /// A model alone is its own reference.
    [[nodiscard]] Problem::Owner ownerOfReference() const {
        return m_isAlone ? Problem::Owner::Model : Problem::Owner::Reference;
    }
    void prepareCandidates(const Comparison& comparison, const std::stop_token& stop);
    void prepareCandidate(Candidate& candidate, const Comparison& comparison);
    [[nodiscard]] std::vector<std::vector<size_t>> unscoredGroups() const;
    void checkMemory() const;
    void planWork();
    [[nodiscard]] Trace referenceTrace(Pass& pass);
    void measure(Pass& pass, const std::function<void()>& onResults);
    void record(Candidate& candidate, OutputError output);
    /// Also in the cache.
    void keep(Candidate& candidate, OutputError output);
    void failTheRest(const OutputError& failure);

    bool m_isAlone;
    ReferenceOnTextPtr m_reference;
    bool m_isTraceCached = false;
    std::vector<Candidate> m_candidates;
    mutable std::mutex m_mutex; ///< for the candidates' outputs
    WorkMeter m_meter;
};

} // namespace ql
