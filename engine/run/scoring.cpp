#include "engine/run/scoring.h"

#include "engine/forward/run_time_rounding.h"
#include "engine/forward/vocabularies.h"

#include <QScopeGuard>

namespace ql {
Scoring::Scoring(const Comparison& comparison, ScoringRequest request, const std::stop_token& stop)
    : m_isAlone(!comparison.reference()), m_meter(request.threads) {
    if (comparison.extras().adapter)
        throw Error({}, {},
                    "a reference cannot be run with an adapter on it; give the merged original as the reference",
                    Error::Kind::Unsupported);
    request.usesCache &= !m_isAlone;
    withThreads(request.threads, [&] {
        m_reference = std::make_shared<ReferenceOnText>(comparison.models().front(), request, ownerOfReference(), stop);
        prepareCandidates(comparison, stop);
    });
    m_isTraceCached = m_reference->cache.trace().exists();
    planWork();
    if (!isFinished())
        checkMemory();
}

void Scoring::prepareCandidates(const Comparison& comparison, const std::stop_token& stop) {
    for (const ModelPtr& model : comparison.candidates())
        m_candidates.push_back({model});
    if (m_isAlone) {
        m_candidates.front().runnable = {m_reference->network, m_reference->network->vocabulary()};
        return;
    }
    parallelFor(m_candidates.size(), [&](size_t index) {
        throwIfCancelled(stop);
        prepareCandidate(m_candidates[index], comparison);
    });
}

void Scoring::prepareCandidate(Candidate& candidate, const Comparison& comparison) {
    const std::vector<std::string>& spellings = m_reference->spellings;
    try {
        const auto network = std::make_shared<Network>(std::make_shared<Roles>(candidate.model, comparison.reference()),
                                                       m_reference->batch);
        const std::vector<std::string> own =
            spellings.empty() ? spellings : vocabularyOf(candidate.model->checkpoint());
        candidate.runnable = {
            network, sharedVocabulary({*m_reference->network, spellings}, {*network, own}, m_reference->batch)};
        // Against a quantized reference, the reference's own error would count as the candidate's excess.
        candidate.needsControl = m_reference->request.runsControls && comparison.hasOriginal();
        if (std::optional<OutputError> cached = m_reference->cache.load(*candidate.model, candidate.needsControl))
            record(candidate, std::move(*cached));
    } catch (const Error& error) {
        record(candidate, OutputError::notMeasured(error.problem()));
    }
}

/// Candidates share one walk of the reference's head until that walk costs little beside them. So small models are
/// quick, and a large one's result does not wait for the next.
std::vector<std::vector<size_t>> Scoring::unscoredGroups() const {
    constexpr double kWorthOfHead = 30;
    const double enoughFlops = kWorthOfHead * headFlops(*m_reference->network, m_reference->batch);
    std::vector<std::vector<size_t>> groups;
    double groupFlops = 0;
    for (size_t index = 0; index < m_candidates.size(); ++index) {
        const RunnableCandidate& runnable = m_candidates[index].runnable;
        if (m_candidates[index].output)
            continue;
        if (groups.empty() || groupFlops >= enoughFlops ||
            m_candidates[groups.back().front()].runnable.vocabulary != runnable.vocabulary) {
            groups.emplace_back();
            groupFlops = 0;
        }
        groups.back().push_back(index);
        groupFlops += runnable.network->cost().flops + headFlops(*runnable.network, m_reference->batch);
    }
    return groups;
}

void Scoring::planWork() {
    const double ofReference = m_reference->network->cost().flops;
    const double ofHead = headFlops(*m_reference->network, m_reference->batch);
    double flops = 0;
    for (const std::vector<size_t>& group : unscoredGroups()) {
        flops += ofHead;
        for (const size_t index : group) {
            const Network& network = *m_candidates[index].runnable.network;
            flops += (m_isAlone ? 0 : network.cost().flops) + headFlops(network, m_reference->batch);
        }
    }
    const auto controls = static_cast<double>(std::ranges::count(m_candidates, true, &Candidate::needsControl));
    const double shareOfTokens =
        static_cast<double>(controlBatchOf(m_reference->batch).size()) / static_cast<double>(m_reference->batch.size());
    flops += controls * shareOfTokens * (ofReference + 2 * ofHead);
    m_meter.expect(flops > 0 && !m_isTraceCached ? flops + ofReference : flops);
}

void Scoring::checkMemory() const {
    std::vector<const Network*> networks{m_reference->network.get()};
    size_t largestGroup = 1;
    for (const std::vector<size_t>& group : unscoredGroups()) {
        largestGroup = std::max(largestGroup, group.size());
        for (const size_t index : group)
            networks.push_back(m_candidates[index].runnable.network.get());
    }
    m_reference->checkMemory(estimateMemory(networks, static_cast<int64_t>(largestGroup), m_reference->request.threads),
                             "output error");
}

Scoring::Results Scoring::results() const {
    const std::scoped_lock lock(m_mutex);
    Results found;
    for (const CandidateId id : IdRange<CandidateId>(m_candidates.size())) {
        if (const std::optional<OutputError>& output = m_candidates[id].output)
            found.emplace_back(id, *output);
    }
    return found;
}

void Scoring::run(const std::stop_token& stop, const std::function<void()>& onResults) {
    if (isFinished())
        return;
    const auto planTheRest = qScopeGuard([&] { planWork(); });
    FloatPool memory;
    Pass pass{m_reference->batch, stop, [this](double flops) { m_meter.add(flops); }, memory};
    try {
        m_meter.time([&] { measure(pass, onResults); });
    } catch (const Error& error) {
        failTheRest(OutputError::notMeasured(error.problem().ownedBy(ownerOfReference())));
    }
    onResults();
}

Trace Scoring::referenceTrace(Pass& pass) {
    const CacheEntry entry = m_reference->cache.trace();
    if (std::optional<Trace> cached = traceFromBytes(entry.load().value_or(""), *m_reference->network, pass))
        return std::move(*cached);
    Trace trace = traceOf(*m_reference->network, pass);
    if (entry.isUsable() && !trace.nonFiniteAt)
        entry.store(bytesOf(trace));
    m_isTraceCached = entry.exists();
    return trace;
}

void Scoring::measure(Pass& pass, const std::function<void()>& onResults) {
    const Trace trace = referenceTrace(pass);
    if (trace.nonFiniteAt) {
        OutputError failure;
        markNonFinite(failure, *trace.nonFiniteAt, ownerOfReference());
        failTheRest(failure);
        return;
    }
    const Scorer scorer(*m_reference->network, trace, m_reference->tokenizer ? &*m_reference->tokenizer : nullptr,
                        pass);
    if (m_isAlone) {
        record(m_candidates.front(), scorer.scoreAlone());
        return;
    }
    for (const std::vector<size_t>& group : unscoredGroups()) {
        std::vector<RunnableCandidate> runnables;
        for (const size_t index : group)
            runnables.push_back(m_candidates[index].runnable);
        std::vector<OutputError> outputs = scorer.score(runnables);
        for (size_t member = 0; member < group.size(); ++member)
            keep(m_candidates[group[member]], std::move(outputs[member]));
        onResults();
    }
    // The controls come last, because nobody waits for them to see which file is better.
    for (Candidate& candidate : m_candidates) {
        if (!candidate.needsControl)
            continue;
        OutputError output = candidate.output.value();
        output.control = scorer.control(candidate.runnable, output.divergence.value());
        candidate.needsControl = false;
        keep(candidate, std::move(output));
        onResults();
    }
}

void Scoring::record(Candidate& candidate, OutputError output) {
    const RunTimeRounding rounding = runTimeRoundingOf(candidate.model->checkpoint());
    output.quantizesActivations = rounding.ofActivations;
    output.quantizesKvCache = rounding.ofKvCache;
    output.borrowsSettings = candidate.runnable.network && candidate.runnable.network->roles()->borrowsConfig();
    output.text = m_reference->text;
    candidate.needsControl &= output.divergence && !output.control;
    const std::scoped_lock lock(m_mutex);
    candidate.output = std::move(output);
}

void Scoring::keep(Candidate& candidate, OutputError output) {
    m_reference->cache.store(*candidate.model, output);
    record(candidate, std::move(output));
}

void Scoring::failTheRest(const OutputError& failure) {
    for (Candidate& candidate : m_candidates) {
        // A figure whose control is missing would pass a check that it never had.
        if (!candidate.output || candidate.needsControl)
            record(candidate, failure);
    }
}

} // namespace ql
