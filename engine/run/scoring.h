#pragma once

#include "engine/analysis/comparison.h"
#include "engine/core/system.h"
#include "engine/core/threads.h"
#include "engine/forward/scorer.h"
#include "engine/forward/scoring_text.h"
#include "engine/run/scoring_cache.h"

#include <atomic>
#include <chrono>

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

struct ScoringProgress {
    double doneFlops = 0;
    double totalFlops = 0;
    double secondsLeft = 0;

    [[nodiscard]] double share() const { return totalFlops > 0 ? doneFlops / totalFlops : 1; }

    /// "37%, 12 s left".
    [[nodiscard]] std::string text() const;
};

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
    [[nodiscard]] bool isFinished() const { return m_totalFlops == 0; }
    /// Before it starts, the time is an estimate from the rate of matrix products.
    [[nodiscard]] ScoringProgress progress() const;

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
    void prepare(const Comparison& comparison, const std::stop_token& stop);
    void prepareCandidate(Candidate& candidate, const std::vector<std::string>& spellings,
                          const Comparison& comparison);
    [[nodiscard]] std::vector<std::vector<size_t>> unscoredGroups() const;
    void checkMemory() const;
    void planWork();
    [[nodiscard]] Trace referenceTrace(Pass& pass);
    void measure(Pass& pass, const std::function<void()>& onResults);
    void record(Candidate& candidate, OutputError output);
    /// Also in the cache.
    void keep(Candidate& candidate, OutputError output);
    void failTheRest(const OutputError& failure);

    ScoringRequest m_request;
    bool m_isAlone;
    std::optional<Tokenizer> m_tokenizer;
    Batch m_batch;
    ScoredText m_text;
    std::shared_ptr<const Network> m_reference;
    ScoringCache m_cache;
    bool m_isTraceCached = false;
    std::vector<Candidate> m_candidates;

    mutable std::mutex m_mutex;                                   ///< for the candidates' outputs and the start
    std::optional<std::chrono::steady_clock::time_point> m_start; ///< while it runs
    std::atomic<double> m_totalFlops = 0;
    std::atomic<double> m_doneFlops = 0;
};

} // namespace ql
