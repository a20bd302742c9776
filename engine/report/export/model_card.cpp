#include "engine/report/export/model_card.h"

#include "engine/core/text.h"
#include "engine/report/conclusions.h"
#include "engine/report/export/markdown.h"
#include "engine/report/finding_text.h"
#include "engine/report/harm_summary.h"
#include "engine/report/ladder_text.h"
#include "engine/report/model_facts.h"

#include <QUrl>

#include <map>

namespace ql {
namespace {

std::string paragraph(std::string_view text) {
    return text.empty() ? "" : concat(markdownText(text), "\n\n");
}

/// Empty if `markdown` is.
std::string folded(std::string_view title, const std::string& markdown) {
    return markdown.empty() ? "" : concat("<details><summary>", title, "</summary>\n\n", markdown, "</details>\n\n");
}

std::string pictures(const std::vector<ImageLink>& images, bool areMain) {
    std::string text;
    for (const ImageLink& image : images) {
        const QByteArray url = QUrl::toPercentEncoding(QString::fromStdString(image.relativePath), "/");
        if (image.isMain == areMain)
            text += concat(image.relativePath.ends_with(".pdf") ? "[" : "![", markdownText(image.title), "](",
                           url.toStdString(), ")\n\n");
    }
    return text;
}

std::string_view headingOf(const Report& report) {
    if (!report.reference)
        return "Quantization";
    return report.isDifference() ? "Difference between quantizations" : "Quantization error";
}

/// A note that several files share is said once, in the words of the first.
std::vector<std::string> findingItems(const Report& report, const Ladder& ladder, const ShortLabels& labels) {
    std::vector<const Finding*> findings;
    for (const Finding& finding : report.findings)
        findings.push_back(&finding);
    const std::vector<CandidateId> bySize = ladder.candidates();
    std::ranges::stable_sort(findings, {}, [&](const Finding* finding) {
        return std::pair(finding->severity, std::ranges::find(bySize, finding->candidate) - bySize.begin());
    });
    const auto nameOf = [&](const Finding& finding) {
        return finding.candidate ? labels[*finding.candidate] : report.modelOf(finding).label;
    };

    std::vector<std::string> items;
    std::map<FindingCode, size_t> itemOfNote;
    std::map<size_t, std::vector<std::string>> othersOfItem;
    for (const Finding* finding : findings) {
        if (finding->severity == Severity::Info && !itemOfNote.try_emplace(finding->code, items.size()).second) {
            othersOfItem[itemOfNote.at(finding->code)].push_back(nameOf(*finding));
            continue;
        }
        items.push_back(concat("**", capitalized(severityText(*finding)), " on ", markdownText(nameOf(*finding)),
                               ":** ", markdownText(finding->seen)));
    }
    for (const auto& [item, others] : othersOfItem)
        items[item] += markdownText(concat(" Likewise for ", join(others, ", "), "."));
    return items;
}

std::string findingsSection(const Report& report, const Ladder& ladder, const ShortLabels& labels) {
    std::vector<std::string> items = findingItems(report, ladder, labels);
    if (!hasFaults(report)) {
        const Conclusion verdict = cleanVerdictOn(report);
        items.insert(items.begin(),
                     markdownText(concat(verdict.headline, verdict.detail.empty() ? "" : " ", verdict.detail)));
    }
    for (const CandidateId candidate : ladder.candidates()) {
        items.push_back(markdownText(describeLeftOut(report, candidate)));
        items.push_back(markdownText(describeHarm(report, candidate)));
    }
    return concat("### Findings\n\n", bulletList(items));
}

std::string methodSection(const Report& report, const Ladder& ladder) {
    std::vector<std::string> lines{introductionOf(report)};
    if (report.reference && report.hasOutputError()) {
        lines.push_back(concat(kAboutKlDivergence, " Top-1 is how often both find the same next token the likeliest."));
        lines.append_range(describeOutputError(report, ladder.candidates()));
    }
    if (report.reference) {
        lines.push_back(concat("SNR is 10 log10 of the reference's energy over the error's, summed over every weight. ",
                               kErrorIsNotQuality));
    }
    if (!report.importanceFile.empty())
        lines.push_back(concat("Weighted SNR counts each input by its importance in ", report.importanceFile, "."));
    lines.emplace_back("bpw is the stored bits per weight of the whole file, with scales and unquantized tensors.");
    lines.push_back(
        concat(report.isImported() ? "Summarised" : "Measured", " with Quantloupe " QUANTLOUPE_VERSION "."));
    std::ranges::transform(lines, lines.begin(), markdownText);
    return concat("### Method\n\n", bulletList(lines));
}

/// Empty if the table has no rows.
std::string tableOfOne(const ModelInfo& model, const TextTable& table) {
    return table.rows.empty() ? "" : concat("In ", markdownText(model.label), ":\n\n", markdownTable(table), "\n");
}

std::string changedPredictions(const Report& report, const Ladder& ladder) {
    constexpr size_t kChangedTokens = 5;
    std::string text;
    for (const CandidateId candidate : ladder.candidates()) {
        const ModelInfo& model = report.candidates[candidate];
        text += tableOfOne(model, changedTokensTable(*model.output, kChangedTokens));
    }
    return text;
}

std::string adapterTables(const Report& report, const Ladder& ladder) {
    std::string text;
    for (const CandidateId candidate : ladder.candidates())
        text += tableOfOne(report.candidates[candidate], adapterTable(report, candidate));
    return text;
}

} // namespace

std::string modelCard(const Report& report, const std::vector<ImageLink>& images) {
    const std::vector<Summary> summaries = summarizeAll(report);
    const Ladder ladder(report);
    const ShortLabels labels(report);
    const std::vector<CandidateId> bySize = ladder.candidates();

    std::string text = concat("## ", headingOf(report), "\n\n");
    if (const std::optional<OutputVerdict> verdict = ladderVerdict(report, ladder))
        text += paragraph(concat(verdict->headline, " ", verdict->reason));
    text += markdownTable(ladderTable(report, ladder, summaries).text) + "\n";
    if (!labels.prefix.empty())
        text += paragraph(concat("Names are shown without “", labels.prefix, "”."));
    text += concat(pictures(images, true), findingsSection(report, ladder, labels), methodSection(report, ladder));

    if (report.hasOutputError()) {
        text += folded("Perplexity and percentiles", markdownTable(outputErrorTable(report, bySize)) + "\n");
        text += folded("Predictions that changed most", changedPredictions(report, ladder));
    }
    // It has two columns for each file, so that more than two do not fit a card. The maps show the same.
    if (bySize.size() <= 2)
        text += folded("By layer", markdownTable(kindsTable(report, bySize, summaries)) + "\n");
    text += folded("LoRA", adapterTables(report, ladder));
    return text + folded("More plots", pictures(images, false));
}

} // namespace ql
