#include "engine/forward/scorer.h"

#include "engine/core/text.h"
#include "engine/forward/token_statistics.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

bool isFinite(std::span<const TokenScore> scores, Forecast TokenScore::* model) {
    return std::ranges::all_of(
        scores, [&](const TokenScore& score) { return std::isfinite((score.*model).logProbabilityOfNext); });
}

bool hasFiniteDivergence(std::span<const TokenScore> scores) {
    return std::ranges::all_of(scores, [](const TokenScore& score) { return std::isfinite(score.divergence); });
}

} // namespace

std::vector<OutputError> Scorer::score(std::span<const RunnableCandidate> candidates) const {
    std::vector<OutputError> outputs(candidates.size());
    std::vector<Activations> lastStates(candidates.size());
    std::vector<Predictor> predictors;
    std::vector<OutputError*> outputOfPredictor;
    for (size_t index = 0; index < candidates.size(); ++index) {
        const Network& network = *candidates[index].network;
        OutputError& output = outputs[index];
        try {
            Trace trace = traceOf(network, m_pass);
            if (network.width() == m_reference.width() && network.blocks() == m_reference.blocks())
                output.drift = driftBetween(m_trace, trace);
            if (trace.firstPastFloat16 && !m_trace.firstPastFloat16)
                output.pastFloat16At = Stage::ofHiddenState(*trace.firstPastFloat16);
            if (trace.nonFiniteAt) {
                markNonFinite(output, *trace.nonFiniteAt, Problem::Owner::Model);
                continue;
            }
            lastStates[index] = std::move(trace.lastStates);
            predictors.push_back({network.head(), &lastStates[index]});
            outputOfPredictor.push_back(&output);
        } catch (const Error& error) {
            output.problem = error.problem();
        }
    }
    if (predictors.empty())
        return outputs;
    const std::vector<HeadComparison> comparisons =
        compareHeads(referencePredictor(), predictors, candidates.front().vocabulary, m_pass);
    for (size_t index = 0; index < comparisons.size(); ++index)
        addScores(comparisons[index], *outputOfPredictor[index]);
    return outputs;
}

void Scorer::addScores(const HeadComparison& comparison, OutputError& output) const {
    const std::vector<TokenScore>& scores = comparison.tokens;
    if (comparison.problem) {
        output.problem = comparison.problem;
    } else if (!isFinite(scores, &TokenScore::reference)) {
        markNonFinite(output, {Stage::Kind::Head}, Problem::Owner::Reference);
    } else if (!isFinite(scores, &TokenScore::candidate) || !hasFiniteDivergence(scores)) {
        markNonFinite(output, {Stage::Kind::Head}, Problem::Owner::Model);
    } else {
        output.perplexity = perplexityOf(scores, &TokenScore::candidate);
        output.divergence = divergenceOf(scores);
        output.changedTokens = changedTokensOf(scores, m_pass.batch, m_tokenizer);
    }
}

OutputError Scorer::scoreAlone() const {
    const Predictor own = referencePredictor();
    const HeadComparison comparison = compareHeads(own, {&own, 1}, m_reference.vocabulary(), m_pass).front();
    if (comparison.problem)
        throw Error(*comparison.problem);
    OutputError output;
    if (isFinite(comparison.tokens, &TokenScore::candidate))
        output.perplexity = perplexityOf(comparison.tokens, &TokenScore::candidate);
    else
        markNonFinite(output, {Stage::Kind::Head}, Problem::Owner::Model);
    return output;
}

std::optional<Control> Scorer::control(const RunnableCandidate& candidate, const Divergence& measured) const {
    const Batch batch = controlBatchOf(m_pass.batch);
    Pass pass{batch, m_pass.stop, m_pass.onProgress, m_pass.memory};
    const Network rounded(m_reference.roles(), m_pass.batch, candidate.network->roles());
    const Trace trace = traceOf(rounded, pass);
    if (trace.nonFiniteAt)
        return std::nullopt;
    const Predictor predictor{rounded.head(), &trace.lastStates};
    const HeadComparison comparison =
        compareHeads(referencePredictor(), {&predictor, 1}, candidate.vocabulary, pass).front();
    if (comparison.problem)
        throw Error(*comparison.problem);
    if (!hasFiniteDivergence(comparison.tokens))
        return std::nullopt;
    // The candidate's own mean is that of the stretches which the control's tokens fill, to the nearest one.
    const double share = static_cast<double>(batch.scored().size()) / static_cast<double>(m_pass.batch.scored().size());
    const auto stretches = std::max(1L, std::lround(share * static_cast<double>(measured.stretches.size())));
    return Control{.scoredTokens = std::ssize(batch.scored()),
                   .divergence = divergenceOf(comparison.tokens).mean,
                   .candidateDivergence =
                       std::accumulate(measured.stretches.begin(), measured.stretches.begin() + stretches, 0.0) /
                       static_cast<double>(stretches),
                   .drift = driftBetween(m_trace, trace)};
}

Batch controlBatchOf(const Batch& batch) {
    constexpr size_t kEnoughScored = 250;
    const int64_t lastWanted = batch.scored()[std::min(kEnoughScored, batch.scored().size()) - 1];
    const auto after = std::ranges::upper_bound(batch.contexts(), lastWanted, {}, &Batch::Context::start);
    return batch.firstContexts(static_cast<size_t>(after - batch.contexts().begin()));
}

void markNonFinite(OutputError& output, const Stage& stage, Problem::Owner owner) {
    output.nonFiniteAt = stage;
    output.problem = {
        .kind = Problem::Kind::NonFinite, .owner = owner, .cause = "it gives NaN or overflows in " + stage.text()};
}

} // namespace ql
