#include "engine/forward/token_statistics.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <QByteArray>

#include <cmath>
#include <numeric>

namespace ql {
namespace {

double meanOf(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Between its two neighbours, as in NumPy and llama-perplexity.
double quantileOf(const std::vector<double>& sorted, double share) {
    const double place = share * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<size_t>(place);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

std::vector<double> stretchMeansOf(std::span<const double> values) {
    constexpr size_t kStretchTokens = 32;
    // A short text gets shorter stretches, since a spread from only a few says little.
    constexpr size_t kLeastStretches = 16;
    constexpr size_t kMostStretches = 1024;
    const size_t count = std::min(values.size(), std::clamp((values.size() + kStretchTokens / 2) / kStretchTokens,
                                                            kLeastStretches, kMostStretches));
    std::vector<double> means;
    for (size_t stretch = 0; stretch < count; ++stretch) {
        const size_t first = stretch * values.size() / count;
        means.push_back(meanOf(values.subspan(first, (stretch + 1) * values.size() / count - first)));
    }
    return means;
}

/// A token may be only a part of a character. Such bytes are shown in hexadecimal, as <E3>.
std::string withLooseBytesSpelled(QByteArrayView bytes) {
    constexpr qsizetype kLongestCharacter = 4;
    std::string text;
    while (!bytes.empty()) {
        qsizetype length = std::min(kLongestCharacter, bytes.size());
        while (length > 0 && !bytes.first(length).isValidUtf8())
            --length;
        const QByteArray piece = bytes.first(std::max<qsizetype>(length, 1)).toByteArray();
        text += length > 0 ? piece.toStdString() : concat("<", piece.toHex().toUpper().toStdString(), ">");
        bytes = bytes.sliced(piece.size());
    }
    return text;
}

std::string textOf(std::span<const TokenId> tokens, const Tokenizer* tokenizer) {
    std::string bytes;
    for (const TokenId token : tokens) {
        const std::string own = tokenizer == nullptr ? "" : tokenizer->bytesOf(token);
        bytes += own.empty() ? concat("[", token, "]") : own;
    }
    return withLooseBytesSpelled(bytes);
}

} // namespace

double perplexityOf(std::span<const TokenScore> scores, Forecast TokenScore::* model) {
    double surprise = 0;
    for (const TokenScore& score : scores)
        surprise -= (score.*model).logProbabilityOfNext;
    return std::exp(surprise / static_cast<double>(scores.size()));
}

Divergence divergenceOf(std::span<const TokenScore> scores) {
    std::vector<double> values;
    std::ranges::transform(scores, std::back_inserter(values), &TokenScore::divergence);
    const auto agreements = std::ranges::count_if(
        scores, [](const TokenScore& score) { return score.reference.likeliest == score.candidate.likeliest; });
    Divergence divergence{.mean = meanOf(values),
                          .top1Agreement = static_cast<double>(agreements) / static_cast<double>(scores.size()),
                          .referencePerplexity = perplexityOf(scores, &TokenScore::reference),
                          .stretches = stretchMeansOf(values)};
    divergence.standardError = standardErrorOf(divergence.stretches);
    std::ranges::sort(values);
    divergence.median = quantileOf(values, 0.5);
    divergence.p99 = quantileOf(values, 0.99);
    return divergence;
}

std::vector<ChangedToken> changedTokensOf(std::span<const TokenScore> scores, const Batch& batch,
                                          const Tokenizer* tokenizer) {
    constexpr size_t kMostChanged = 20;
    constexpr int64_t kTokensBefore = 16;
    const auto predictionOf = [&](const Forecast& forecast) {
        return Prediction{textOf({&forecast.likeliest, 1}, tokenizer), forecast.probabilityOfLikeliest};
    };
    std::vector<ChangedToken> changed;
    for (const size_t index : sortedOrder(scores.size(), [&](size_t left, size_t right) {
             return scores[left].divergence > scores[right].divergence;
         })) {
        const TokenScore& score = scores[index];
        if (changed.size() == kMostChanged || score.divergence == 0)
            break;
        const int64_t token = batch.scored()[index];
        const int64_t position = batch.positions()[static_cast<size_t>(token)];
        const TokenId* next = batch.tokens().data() + token + 1;
        const auto context = std::ranges::lower_bound(batch.contexts(), token - position, {}, &Batch::Context::start);
        changed.push_back({.context = context - batch.contexts().begin(),
                           .position = position,
                           .divergence = score.divergence,
                           .before = textOf({next - std::min(kTokensBefore, position + 1), next}, tokenizer),
                           .next = textOf({next, 1}, tokenizer),
                           .reference = predictionOf(score.reference),
                           .candidate = predictionOf(score.candidate)});
    }
    return changed;
}

} // namespace ql
