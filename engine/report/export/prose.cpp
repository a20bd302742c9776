#include "engine/report/export/prose.h"

#include "engine/core/text.h"
#include "engine/report/coverage.h"
#include "engine/report/harm_summary.h"
#include "engine/report/output_tables.h"
#include "engine/report/override_tables.h"

#include <QUrl>
#include <locale>

namespace ql {
namespace {

size_t widthOf(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

std::string markdownText(std::string_view text) {
    std::string escaped;
    const std::string shown = printable(text);
    for (size_t i = 0; i < shown.size(); ++i) {
        const auto isWordAt = [&](size_t at) {
            return at < shown.size() && std::isalnum(shown[at], std::locale::classic());
        };
        const bool isInertUnderscore = shown[i] == '_' && i > 0 && isWordAt(i - 1) && isWordAt(i + 1);
        const bool startsLink =
            std::string_view(shown).substr(i).starts_with("://") ||
            lowerCase(std::string_view(shown).substr(0, i + 1).substr(std::max<size_t>(i, 3) - 3)) == "www.";
        if (startsLink || (contains("\\`*_[]<>|~&#$@", {&shown[i], 1}) && !isInertUnderscore))
            escaped += '\\';
        escaped += shown[i];
    }
    return escaped;
}

std::string markdownTable(const TextTable& table) {
    std::string text = "|";
    std::string rule = "|";
    for (const TextTable::Heading& heading : table.headings) {
        text += concat(" ", markdownText(heading.title), " |");
        rule += heading.isNumeric ? "---:|" : "---|";
    }
    text += concat("\n", rule, "\n");
    for (const auto& row : table.rows) {
        text += "|";
        for (const std::string& cell : row)
            text += concat(" ", markdownText(cell), " |");
        text += '\n';
    }
    return text;
}

std::string introductionOf(const Report& report) {
    const std::string coverage = describeCoverage(report);
    return describeReference(report) + (coverage.empty() ? "" : concat(" ", coverage, "."));
}

std::vector<std::string> leftOutLines(const Report& report) {
    std::vector<std::string> lines;
    for (const CandidateId candidate : report.candidateIds())
        lines.push_back(describeLeftOut(report, candidate));
    std::erase(lines, "");
    return lines;
}

/// The verdict, and then what the figures cover.
std::vector<std::string> outputErrorLines(const Report& report) {
    const std::vector<CandidateId> all = report.candidateIds().toVector();
    std::vector<std::string> lines = describeOutputError(report, all);
    if (const std::optional<OutputVerdict> verdict = outputVerdict(report, all); verdict && all.size() > 1)
        lines.insert(lines.begin(),
                     concat(all.size() > 2 ? "Of the two closest, " : "", verdict->headline, " ", verdict->reason));
    for (const CandidateId candidate : all)
        lines.push_back(describeHarm(report, candidate));
    std::erase(lines, "");
    return lines;
}

std::string markdownOutputError(const Report& report) {
    constexpr size_t kChangedTokens = 5;
    std::string text = concat("### Output error\n\n", markdownTable(outputErrorTable(report)), "\n");
    for (const std::string& line : outputErrorLines(report))
        text += concat(markdownText(line), "\n\n");
    for (const ModelInfo& model : report.candidates) {
        if (!model.output->changedTokens.empty()) {
            text +=
                concat("<details><summary>Predictions that changed most</summary>\n\nIn ", markdownText(model.label),
                       ":\n\n", markdownTable(changedTokensTable(*model.output, kChangedTokens)), "\n</details>\n\n");
        }
    }
    return text;
}

/// In lines of a terminal's width, of which all but the first start with `indent`.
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

} // namespace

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
    std::string text =
        concat(printable(introductionOf(report)), "\n\n",
               plainTable(modelsTable(report, report.reference ? summarizeAll(report) : std::vector<Summary>())));
    for (const TextTable& table : {report.reference ? TextTable() : formatsTable(report), adapterTable(report)})
        text += table.rows.empty() ? "" : "\n" + plainTable(table);
    for (const std::string& line : leftOutLines(report))
        text += concat(printable(line), "\n");
    if (report.candidates.size() > 1 && !report.hasOutputError())
        text += concat("\n", wrapped(concat(kErrorIsNotQuality, " To rank these files, add --output-error."), ""));
    return text + plainOutputError(report);
}

std::string plainOutputError(const Report& report) {
    if (std::ranges::none_of(report.candidates,
                             [](const ModelInfo& model) { return model.output->perplexity.has_value(); }))
        return {};
    std::string text = concat("\n", plainTable(outputErrorTable(report)), "\n");
    for (const std::string& line : outputErrorLines(report))
        text += wrapped(line, "");
    return text;
}

std::string plainFindings(const Report& report) {
    std::string text;
    for (const Finding& finding : report.findings) {
        text += concat("\n", severityName(finding.severity), ": ", codeName(finding.code), " in ",
                       printable(report.modelOf(finding).label), "\n  ", wrapped(finding.message(), "  "));
    }
    return text;
}

std::string plainOverrides(const Overrides& overrides) {
    std::string text = printable(describeOverrides(overrides)) + "\n";
    for (const TextTable& table : {rulesTable(familiesOf(overrides)), auditTable(overrides)})
        text += table.rows.empty() ? "" : "\n" + plainTable(table);
    return text;
}

std::string markdownSummary(const Report& report, const std::vector<ImageLink>& images) {
    const std::vector<Summary> summaries = summarizeAll(report);
    std::string text = concat("## ",
                              !report.reference       ? "Quantization"
                              : report.isDifference() ? "Difference between quantizations"
                                                      : "Quantization error",
                              "\n\n", markdownText(introductionOf(report)), "\n\n",
                              markdownTable(modelsTable(report, summaries)), "\n");
    for (const std::string& line : leftOutLines(report))
        text += concat(markdownText(line), "\n\n");
    if (report.hasOutputError())
        text += markdownOutputError(report);
    text += concat("### By kind\n\n", markdownTable(kindsTable(report, summaries)), "\n");
    if (const TextTable adapted = adapterTable(report); !adapted.rows.empty())
        text += concat("### LoRA\n\n", markdownTable(adapted), "\n");
    for (const ImageLink& image : images) {
        const QByteArray url = QUrl::toPercentEncoding(QString::fromStdString(image.relativePath), "/");
        text += concat(image.relativePath.ends_with(".pdf") ? "[" : "![", markdownText(image.title), "](",
                       url.toStdString(), ")\n\n");
    }
    if (report.reference)
        text += concat("SNR is 10 log10 of the reference's energy over the error's, summed over every weight. ",
                       kErrorIsNotQuality, "\n\n");
    if (report.reference && report.hasOutputError())
        text += concat(kAboutKlDivergence, "\n\n");
    return concat(text, report.isImported() ? "Summarised" : "Measured", " with Quantloupe " QUANTLOUPE_VERSION ".\n");
}

} // namespace ql
