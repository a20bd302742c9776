#pragma once

#include "engine/report/summary.h"

// The summary in words and rounded figures, for the terminal, Markdown and the window alike.
namespace ql {

struct TextTable {
    struct Heading {
        std::string title;
        bool isNumeric = false;
    };

    std::vector<Heading> headings;
    std::vector<std::vector<std::string>> rows;

    /// Without the columns in which no row has anything.
    [[nodiscard]] TextTable withoutEmptyColumns() const;
};

constexpr std::string_view kErrorIsNotQuality =
    "Weight error is not model quality: it finds breakage and orders the widths of one tensor, but GPTQ and auto-round "
    "raise it on purpose to lower output error.";

/// A row per candidate: size, bits per weight, share quantized, SNR and worst tensor. Without a reference it needs no
/// summaries.
TextTable modelsTable(const Report& report, std::span<const Summary> summaries);
/// A row per kind of matrix, with bits per weight and SNR for each of `candidates`.
TextTable kindsTable(const Report& report, std::span<const CandidateId> candidates, std::span<const Summary> summaries);
/// A row per storage format of one candidate.
TextTable formatsTable(const Report& report, CandidateId candidate);
/// A row per kind that an adapter changes in one candidate, after one for all; none without an adapter.
TextTable adapterTable(const Report& report, CandidateId candidate);

/// "Compared with original (bf16, 2.5 MB).", or that there is no original; and which tensors a partial report covers.
std::string introductionOf(const Report& report);
/// How many tensors were not compared, and why; empty if all were.
std::string describeLeftOut(const Report& report, CandidateId candidate);

} // namespace ql
