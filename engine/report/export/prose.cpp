#include "engine/report/export/prose.h"

#include "engine/core/text.h"
#include "engine/report/byte_shares.h"
#include "engine/report/conclusions.h"
#include "engine/report/finding_text.h"
#include "engine/report/harm_summary.h"
#include "engine/report/ladder_text.h"
#include "engine/report/model_facts.h"
#include "engine/report/output_tables.h"
#include "engine/report/override_tables.h"

#include <locale>

namespace ql {
namespace {

size_t widthOf(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

/// The verdict, and then what the figures cover.
std::vector<std::string> outputErrorLines(const Report& report) {
    const std::vector<CandidateId> all = report.candidateIds().toVector();
    std::vector<std::string> lines;
    if (const std::optional<OutputVerdict> verdict = outputVerdict(report, all); verdict && all.size() > 1)
        lines.push_back(concat(all.size() > 2 ? "Of the two closest, " : "", verdict->headline, " ", verdict->reason));
    if (const auto verdict = all.size() > 2 ? ladderVerdict(report, Ladder(report)) : std::nullopt)
        lines.push_back(concat(verdict->headline, " ", verdict->reason));
    lines.append_range(describeOutputError(report, all));
    for (const CandidateId candidate : all)
        lines.push_back(describeHarm(report, candidate));
    std::erase(lines, "");
    return lines;
}

std::string plainConclusion(const Conclusion& conclusion) {
    return concat("\n", wrapped(conclusion.headline, ""),
                  conclusion.detail.empty() ? "" : "  " + wrapped(conclusion.detail, "  "));
}

std::string tableIfAny(const TextTable& table) {
    return table.rows.empty() ? "" : "\n" + plainTable(table.withoutEmptyColumns());
}

/// What the only model of a report is, and where its bytes go.
std::string plainProfile(const Report& report) {
    TextTable facts{{{"Model"}, {report.candidates.front().label}}, {}};
    for (const auto& [title, value] : factsOf(report, kFirstCandidate))
        facts.rows.push_back({title, value});
    std::string text = "\n" + plainTable(facts);
    if (report.origin == Origin::Config)
        return text + tableIfAny(rulesTable(familiesOf(*report.candidates.front().overrides)));
    return concat(text, tableIfAny(byteSharesTable(byteSharesOf(report, kFirstCandidate))),
                  tableIfAny(formatsTable(report, kFirstCandidate)));
}

} // namespace

std::string wrapped(std::string_view paragraph, std::string_view indent) {
    constexpr size_t kWidth = 100;
    const std::string shown = printable(paragraph);
    std::string text;
    for (size_t used = indent.size(); const std::string_view word : split(shown, ' ')) {
        const bool startsLine = !text.empty() && used + 1 + widthOf(word) > kWidth;
        const std::string gap = startsLine ? concat("\n", indent) : std::string(text.empty() ? 0 : 1, ' ');
        text += concat(gap, word);
        used = (startsLine ? indent.size() : used + gap.size()) + widthOf(word);
    }
    return text + '\n';
}

std::string plainTable(TextTable table) {
    auto& titles = *table.rows.emplace(table.rows.begin());
    for (const TextTable::Heading& heading : table.headings)
        titles.push_back(heading.title);
    std::vector<size_t> widths(table.headings.size());
    for (auto& row : table.rows) {
        for (size_t i = 0; i < row.size(); ++i) {
            row[i] = printable(row[i]);
            widths[i] = std::max(widths[i], widthOf(row[i]));
        }
    }
    std::string text;
    for (const auto& row : table.rows) {
        for (size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - widthOf(row[i]), ' ');
            text += concat(table.headings[i].isNumeric ? padding + row[i] : row[i] + padding, "  ");
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string plainSummary(const Report& report) {
    const bool isOneModel = report.candidates.size() == 1;
    std::string text = printable(introductionOf(report)) + "\n";
    if (isOneModel && !report.reference)
        text += plainProfile(report);
    else
        text += tableIfAny(modelsTable(report, report.reference ? summarizeAll(report) : std::vector<Summary>()));
    for (const CandidateId candidate : report.candidateIds()) {
        if (const TextTable adapted = adapterTable(report, candidate); !adapted.rows.empty())
            text +=
                concat("\nThe adapter in ", printable(report.candidates[candidate].label), ":\n", plainTable(adapted));
        if (const std::string leftOut = describeLeftOut(report, candidate); !leftOut.empty())
            text += printable(leftOut) + "\n";
    }
    // Harm is told with the output error.
    if (isOneModel && !report.hasHarm()) {
        for (const Conclusion& observation : observationsOn(report, kFirstCandidate))
            text += plainConclusion(observation);
    }
    if (isOneModel && !report.reference && !hasFaults(report))
        text += plainConclusion(cleanVerdictOn(report));
    if (report.candidates.size() > 1 && !report.hasOutputError())
        text += concat("\n", wrapped(concat(kErrorIsNotQuality, " To rank these files, add --output-error."), ""));
    return text + plainOutputError(report);
}

std::string plainOutputError(const Report& report) {
    if (std::ranges::none_of(report.candidates,
                             [](const ModelInfo& model) { return model.output->perplexity.has_value(); }))
        return {};
    std::string text = concat("\n", plainTable(outputErrorTable(report, report.candidateIds().toVector())), "\n");
    for (const std::string& line : outputErrorLines(report))
        text += wrapped(line, "");
    return text;
}

std::string plainFindings(const Report& report) {
    std::string text;
    for (const Finding& finding : report.findings) {
        text += concat("\n", printable(headingOf(report, finding)), "\n  ", wrapped(finding.message(), "  "));
    }
    return text;
}

std::string plainOverrides(const Overrides& overrides) {
    const std::string text = printable(describeOverrides(overrides)) + "\n";
    return concat(text, tableIfAny(rulesTable(familiesOf(overrides))), tableIfAny(auditTable(overrides)));
}

} // namespace ql
