#include "engine/forward/logits.h"

#include "engine/core/threads.h"
#include "engine/forward/operations/linear.h"

#include <cmath>

namespace ql {
namespace {

/// The vocabulary is cut into so many slices, whatever the number of threads. Each has sums of its own.
constexpr int64_t kSlices = 32;

/// The running sums of a softmax over logits x.
struct Softmax {
    float largest = -INFINITY;
    TokenId likeliest = 0;
    double total = 0;      ///< Σ e^(x - largest)
    float logitOfNext = 0; ///< 0 until the walk has passed it

    /// Adds the sums over later tokens. Returns what the two totals were multiplied by.
    std::pair<double, double> merge(const Softmax& later) {
        const bool isLarger = later.largest > largest;
        const double gap = std::exp(-std::abs(double{later.largest} - largest));
        const std::pair scales = isLarger ? std::pair(gap, 1.0) : std::pair(1.0, gap);
        total = total * scales.first + later.total * scales.second;
        logitOfNext += later.logitOfNext;
        if (isLarger) {
            largest = later.largest;
            likeliest = later.likeliest;
        }
        return scales;
    }

    [[nodiscard]] Forecast forecast() const {
        return {likeliest, 1 / total, double{logitOfNext} - largest - std::log(total)};
    }
};

/// With a the reference's logits and b the candidate's, KL = Σ e^a (a - b) / Σ e^a - log Σ e^a + log Σ e^b.
struct TokenSums {
    Softmax reference;
    Softmax candidate;
    double weightedDifference = 0; ///< Σ e^(a - largest a) × (a - b)

    void merge(const TokenSums& later) {
        const auto [ownScale, laterScale] = reference.merge(later.reference);
        weightedDifference = weightedDifference * ownScale + later.weightedDifference * laterScale;
        candidate.merge(later.candidate);
    }

    [[nodiscard]] TokenScore score() const {
        const double shift = double{candidate.largest} - reference.largest;
        const double divergence =
            weightedDifference / reference.total + shift + std::log(candidate.total / reference.total);
        // Rounding can leave it a little below 0. NaN must stay.
        return {reference.forecast(), candidate.forecast(), divergence < 0 ? 0 : divergence};
    }
};

/// One candidate's sums over one slice.
struct SliceSums {
    std::vector<TokenSums> tokens;
    std::optional<Problem> problem;
};

class HeadWalk {
public:
    HeadWalk(const Predictor& reference, std::span<const Predictor> candidates, Pass& pass)
        : m_reference(reference), m_candidates(candidates), m_pass(pass), m_tokens(std::ssize(pass.batch.scored())),
          m_referenceWeight(reference.head.weight.open()) {}

    /// The sums of each candidate over the vocabulary from `first` to `end`.
    [[nodiscard]] std::vector<SliceSums> walk(int64_t first, int64_t end) const {
        std::vector<SliceSums> sums(m_candidates.size(), {std::vector<TokenSums>(static_cast<size_t>(m_tokens))});
        std::vector<MatrixPtr> weights(m_candidates.size());
        const Activations ofReference({m_tokens, kBandRows}, m_pass.memory);
        const Activations ofCandidate({m_tokens, kBandRows}, m_pass.memory);
        for (int64_t row = first; row < end; row += kBandRows) {
            const BandTask band{.tokens = m_tokens, .firstRow = row, .rows = std::min(kBandRows, end - row)};
            const std::vector<Softmax> references = logitsOf(m_reference, m_referenceWeight, band, ofReference);
            for (size_t index = 0; index < m_candidates.size(); ++index) {
                try {
                    if (!weights[index])
                        weights[index] = m_candidates[index].head.weight.open();
                    const std::vector<Softmax> own = logitsOf(m_candidates[index], weights[index], band, ofCandidate);
                    for (size_t token = 0; token < own.size(); ++token) {
                        const auto at = static_cast<int64_t>(token);
                        const float differences = weighDifferences(ofReference.features(at, 0, band.rows),
                                                                   ofCandidate.at(at), references[token].largest);
                        sums[index].tokens[token].merge({references[token], own[token], differences});
                    }
                } catch (const Error& error) {
                    sums[index].problem = error.problem();
                }
            }
        }
        return sums;
    }

private:
    /// Fills `logits` with one band's, and returns each token's sums over it.
    [[nodiscard]] std::vector<Softmax> logitsOf(const Predictor& model, const MatrixPtr& weight, const BandTask& band,
                                                const Activations& logits) const {
        multiplyBand(*model.lastStates, weight, band, logits.tileAt(0), m_pass);
        std::vector<Softmax> sums;
        std::array<float, kBandRows> powers{};
        for (int64_t token = 0; token < m_tokens; ++token) {
            const Floats row = logits.features(token, 0, band.rows);
            if (model.head.logitCap > 0)
                softCap(row, model.head.logitCap, logits.at(token));
            Softmax& own = sums.emplace_back(Softmax{.largest = maxOf(row)});
            own.likeliest = static_cast<TokenId>(band.firstRow + static_cast<int64_t>(placeOf(row, own.largest)));
            own.total = exponentiate(row, own.largest, powers.data());
            const int64_t next = m_pass.batch.nextOfScored(token) - band.firstRow;
            own.logitOfNext = next >= 0 && next < band.rows ? *logits.at(token, next) : 0;
        }
        m_pass.onProgress(linearFlops({band.rows, model.lastStates->width()}, static_cast<double>(m_tokens)));
        return sums;
    }

    const Predictor& m_reference;
    std::span<const Predictor> m_candidates;
    Pass& m_pass;
    int64_t m_tokens;
    MatrixPtr m_referenceWeight;
};

} // namespace

std::vector<HeadComparison> compareHeads(const Predictor& reference, std::span<const Predictor> candidates,
                                         int64_t vocabulary, Pass& pass) {
    const HeadWalk walk(reference, candidates, pass);
    const int64_t sliceRows = roundUp(ceilDiv(vocabulary, kSlices), kBandRows);
    std::vector<std::vector<SliceSums>> slices(static_cast<size_t>(ceilDiv(vocabulary, sliceRows)));
    parallelFor(slices.size(), [&](size_t slice) {
        const int64_t first = static_cast<int64_t>(slice) * sliceRows;
        slices[slice] = walk.walk(first, std::min(first + sliceRows, vocabulary));
    });
    std::vector<HeadComparison> results(candidates.size());
    for (size_t index = 0; index < results.size(); ++index) {
        for (const std::vector<SliceSums>& slice : slices) {
            if (!results[index].problem)
                results[index].problem = slice[index].problem;
        }
        for (size_t token = 0; !results[index].problem && token < pass.batch.scored().size(); ++token) {
            TokenSums whole;
            for (const std::vector<SliceSums>& slice : slices)
                whole.merge(slice[index].tokens[token]);
            results[index].tokens.push_back(whole.score());
        }
    }
    return results;
}

double headFlops(const Network& network, const Batch& batch) {
    return linearFlops({network.vocabulary(), network.width()}, static_cast<double>(batch.scored().size()));
}

int64_t headBytesPerToken() {
    return kSlices * int64_t{sizeof(TokenSums)} + int64_t{sizeof(TokenScore)};
}

} // namespace ql
