#include "engine/report/output_error.h"

#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

namespace ql {

std::string Stage::text() const {
    if (kind == Kind::Block)
        return concat("block ", block);
    return kind == Kind::Embedding ? "the embedding" : "the head";
}

OutputError OutputError::notMeasured(Problem problem) {
    problem.file = std::filesystem::path(problem.file).filename().string();
    return {.problem = std::move(problem)};
}

std::optional<double> standardErrorOf(const std::vector<double>& samples) {
    if (samples.size() < 2)
        return std::nullopt;
    const auto count = static_cast<double>(samples.size());
    const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
    double squares = 0;
    for (const double sample : samples)
        squares += (sample - mean) * (sample - mean);
    return std::sqrt(squares / (count - 1) / count);
}

bool PairedDifference::isClear() const {
    return standardError && std::abs(mean) > 2 * *standardError;
}

std::optional<PairedDifference> pairedDifference(const OutputError& first, const OutputError& second) {
    if (!first.divergence || !second.divergence || first.text.id != second.text.id)
        return std::nullopt;
    const Divergence& a = *first.divergence;
    const Divergence& b = *second.divergence;
    // Saved results may come from anywhere. One reference gives one perplexity on one text, in whatever file it is.
    const bool shareReference = std::abs(a.referencePerplexity / b.referencePerplexity - 1) < 1e-3;
    if (!shareReference || a.stretches.size() != b.stretches.size())
        return std::nullopt;
    std::vector<double> differences(a.stretches.size());
    std::ranges::transform(a.stretches, b.stretches, differences.begin(), std::minus());
    return PairedDifference{a.mean - b.mean, standardErrorOf(differences)};
}

} // namespace ql
