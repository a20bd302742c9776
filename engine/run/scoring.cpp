#include "engine/run/scoring.h"

#include "engine/core/text.h"
#include "engine/forward/memory_estimate.h"
#include "engine/forward/run_time_rounding.h"
#include "engine/forward/vocabularies.h"

#include <QCryptographicHash>
#include <QScopeGuard>

namespace ql {
namespace {

/// The same on any machine, so that saved results can be told to be of one text.
std::string idOf(const Batch& batch) {
    QCryptographicHash hash(QCryptographicHash::Sha256);
    for (const Batch::Context& context : batch.contexts())
        hash.addData(join(std::span(batch.tokens().data() + context.start, static_cast<size_t>(context.length)), " ") +
                     "\n");
    return hash.result().toHex().first(16).toStdString();
}

/// Runs `work`, and marks an Error that it throws as `owner`'s.
template <class Work>
auto blaming(Problem::Owner owner, const Work& work) {
    try {
        return work();
    } catch (const Error& error) {
        throw Error(error.problem().ownedBy(owner));
    }
}

/// Token ids need no tokenizer, but one that can be read spells the changed tokens.
std::optional<Tokenizer> tokenizerFor(const ScoringText& text, const Checkpoint& checkpoint) {
    const bool isNeeded = text.kind == ScoringText::Kind::Text;
    try {
        std::optional<Tokenizer> tokenizer = Tokenizer::of(checkpoint);
        if (tokenizer || !isNeeded)
            return tokenizer;
    } catch (const Error&) {
        if (!isNeeded)
            return std::nullopt;
        throw;
    }
    throw Error({}, {}, "it has no tokenizer; put its tokenizer.json beside the weights, or give --token-ids",
                Error::Kind::MissingFile);
}

} // namespace

std::string ScoringProgress::text() const {
    return concat(static_cast<int>(100 * share()), "%, ", humanDuration(secondsLeft), " left");
}

Scoring::Scoring(const Comparison& comparison, ScoringRequest request, const std::stop_token& stop)
    : m_request(std::move(request)), m_isAlone(!comparison.reference()) {
    if (comparison.extras().adapter)
        throw Error({}, {},
                    "a reference cannot be run with an adapter on it; give the merged original as the reference",
                    Error::Kind::Unsupported);
    withThreads(m_request.threads, [&] { prepare(comparison, stop); });
    planWork();
    if (!isFinished())
        checkMemory();
}

void Scoring::prepare(const Comparison& comparison, const std::stop_token& stop) {
    const ModelPtr reference = comparison.models().front();
    const Checkpoint& checkpoint = reference->checkpoint();
    const Problem::Owner owner = ownerOfReference();
    const auto roles = std::make_shared<Roles>(reference);
    const int64_t trainedContext = blaming(owner, [&] { return hyperparametersOf(*roles).context; });
    const std::shared_ptr<const ScoringText> text =
        m_request.text ? m_request.text : std::make_shared<ScoringText>(ScoringText::usualFor(checkpoint));
    m_tokenizer = blaming(owner, [&] { return tokenizerFor(*text, checkpoint); });
    m_batch = text->kind == ScoringText::Kind::Text
                  ? batchOfText(*text, m_tokenizer.value(), m_request.size, trainedContext, stop)
                  : batchOfIds(*text, m_request.size);
    m_text = {.name = text->name,
              .id = idOf(m_batch),
              .tokens = m_batch.size(),
              .contexts = std::ssize(m_batch.contexts()),
              .scoredTokens = std::ssize(m_batch.scored())};
    m_reference = blaming(owner, [&] { return std::make_shared<Network>(roles, m_batch); });
    if (m_request.usesCache && !m_isAlone)
        m_cache = blaming(owner, [&] { return ScoringCache(*reference, m_text); });
    m_isTraceCached = m_cache.trace().exists();

    for (const ModelPtr& model : comparison.candidates())
        m_candidates.push_back({model});
    if (m_isAlone) {
        m_candidates.front().runnable = {m_reference, m_reference->vocabulary()};
        return;
    }
    const std::vector<std::string> spellings =
        m_tokenizer ? blaming(owner, [&] { return vocabularyOf(checkpoint); }) : std::vector<std::string>();
    parallelFor(m_candidates.size(), [&](size_t index) {
        throwIfCancelled(stop);
        prepareCandidate(m_candidates[index], spellings, comparison);
    });
}

void Scoring::prepareCandidate(Candidate& candidate, const std::vector<std::string>& spellings,
                               const Comparison& comparison) {
    try {
        const auto network =
            std::make_shared<Network>(std::make_shared<Roles>(candidate.model, comparison.reference()), m_batch);
        const std::vector<std::string> own =
            spellings.empty() ? spellings : vocabularyOf(candidate.model->checkpoint());
        candidate.runnable = {network, sharedVocabulary({*m_reference, spellings}, {*network, own}, m_batch)};
        // Against a quantized reference, the reference's own error would count as the candidate's excess.
        candidate.needsControl = m_request.runsControls && comparison.hasOriginal();
        if (std::optional<OutputError> cached = m_cache.load(*candidate.model, candidate.needsControl))
            record(candidate, std::move(*cached));
    } catch (const Error& error) {
        record(candidate, OutputError::notMeasured(error.problem()));
    }
}

/// Candidates share one walk of the reference's head until that walk costs little beside them. So small models are
/// quick, and a large one's result does not wait for the next.
std::vector<std::vector<size_t>> Scoring::unscoredGroups() const {
    constexpr double kWorthOfHead = 30;
    const double enoughFlops = kWorthOfHead * headFlops(*m_reference, m_batch);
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
        groupFlops += runnable.network->cost().flops + headFlops(*runnable.network, m_batch);
    }
    return groups;
}

void Scoring::planWork() {
    const double ofReference = m_reference->cost().flops;
    const double ofHead = headFlops(*m_reference, m_batch);
    double flops = 0;
    for (const std::vector<size_t>& group : unscoredGroups()) {
        flops += ofHead;
        for (const size_t index : group) {
            const Network& network = *m_candidates[index].runnable.network;
            flops += (m_isAlone ? 0 : network.cost().flops) + headFlops(network, m_batch);
        }
    }
    const auto controls = static_cast<double>(std::ranges::count(m_candidates, true, &Candidate::needsControl));
    const double shareOfTokens =
        static_cast<double>(controlBatchOf(m_batch).size()) / static_cast<double>(m_batch.size());
    flops += controls * shareOfTokens * (ofReference + 2 * ofHead);
    m_doneFlops = 0;
    m_totalFlops = flops > 0 && !m_isTraceCached ? flops + ofReference : flops;
}

void Scoring::checkMemory() const {
    std::vector<const Network*> networks{m_reference.get()};
    size_t largestGroup = 1;
    for (const std::vector<size_t>& group : unscoredGroups()) {
        largestGroup = std::max(largestGroup, group.size());
        for (const size_t index : group)
            networks.push_back(m_candidates[index].runnable.network.get());
    }
    const MemoryEstimate estimate = estimateMemory(networks, static_cast<int64_t>(largestGroup), m_request.threads);
    const uint64_t available = m_request.memoryBytes.value_or(availableMemoryBytes());
    const int64_t fitting = estimate.tokensWithin(available);
    if (m_batch.size() <= fitting)
        return;
    const int64_t context = m_batch.longestContext();
    std::string advice = "Not even the shortest text would fit.";
    if (fitting >= context)
        advice = concat("--tokens ", fitting / context * context, " would fit.");
    else if (fitting >= Batch::kLeastContext)
        advice = concat("--tokens ", fitting, " would fit, with contexts no longer than that.");
    throw TooManyTokens(concat("output error on ", m_batch.size(), " tokens needs about ",
                               humanBytes(estimate.bytesFor(m_batch.size())), " of memory, and ", humanBytes(available),
                               " are free. ", advice));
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

ScoringProgress Scoring::progress() const {
    // The rest of a run, such as norms and waiting threads, takes about a quarter of its time.
    constexpr double kShareOfProductRate = 0.75;
    constexpr double kSecondsToTrustOwnRate = 2;
    const double total = m_totalFlops;
    const double done = std::min<double>(m_doneFlops, total);
    const std::scoped_lock lock(m_mutex);
    const double seconds =
        m_start ? std::chrono::duration<double>(std::chrono::steady_clock::now() - *m_start).count() : 0;
    const double expectedRate = kShareOfProductRate * productRate() * std::min(m_request.threads, availableThreads());
    const double rate = seconds > kSecondsToTrustOwnRate && done > 0 ? done / seconds : expectedRate;
    return {done, total, (total - done) / rate};
}

void Scoring::run(const std::stop_token& stop, const std::function<void()>& onResults) {
    if (isFinished())
        return;
    const auto setStart = [this](std::optional<std::chrono::steady_clock::time_point> start) {
        const std::scoped_lock lock(m_mutex);
        m_start = start;
    };
    const auto cleanUp = qScopeGuard([&] {
        setStart(std::nullopt);
        planWork();
    });
    setStart(std::chrono::steady_clock::now());
    FloatPool memory;
    Pass pass{m_batch, stop, [this](double flops) { m_doneFlops += flops; }, memory};
    try {
        withThreads(m_request.threads, [&] { measure(pass, onResults); });
    } catch (const Error& error) {
        failTheRest(OutputError::notMeasured(error.problem().ownedBy(ownerOfReference())));
    }
    onResults();
}

Trace Scoring::referenceTrace(Pass& pass) {
    const CacheEntry entry = m_cache.trace();
    if (std::optional<Trace> cached = traceFromBytes(entry.load().value_or(""), *m_reference, pass))
        return std::move(*cached);
    Trace trace = traceOf(*m_reference, pass);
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
    const Scorer scorer(*m_reference, trace, m_tokenizer ? &*m_tokenizer : nullptr, pass);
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
    output.text = m_text;
    candidate.needsControl &= output.divergence && !output.control;
    const std::scoped_lock lock(m_mutex);
    candidate.output = std::move(output);
}

void Scoring::keep(Candidate& candidate, OutputError output) {
    m_cache.store(*candidate.model, output);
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
