#pragma once

#include "engine/report/summary_tables.h"

// Output error in words and rounded figures, for the terminal, Markdown and the window alike.
namespace ql {

constexpr std::string_view kAboutKlDivergence =
    "KL divergence says how far the probabilities of the next token have moved from the reference's, in nats: 0 is "
    "the same model, and lower is better. After ± stands its standard error.";

/// "0.141".
std::string divergenceText(double divergence);
/// "0.141 ± 0.012".
std::string divergenceText(const Divergence& divergence);

/// "87.5%".
std::string agreementText(const Divergence& divergence);

/// A row for each of `candidates`.
TextTable outputErrorTable(const Report& report, std::span<const CandidateId> candidates);
/// A row for each of the first `most` changed tokens.
TextTable changedTokensTable(const OutputError& output, size_t most);

/// Which is closer to the reference, by how much, and whether the difference exceeds its uncertainty.
struct OutputVerdict {
    std::string headline;
    std::string reason;
};
/// For the two of `candidates` that are closest to the reference, or for the only one. Nothing if none was measured.
std::optional<OutputVerdict> outputVerdict(const Report& report, std::span<const CandidateId> candidates);

/// Sentences on what the figures of `candidates` cover and what they leave out, and on why any has none.
std::vector<std::string> describeOutputError(const Report& report, std::span<const CandidateId> candidates);

} // namespace ql
