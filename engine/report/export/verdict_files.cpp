#include "engine/report/export/verdict_files.h"

#include "engine/core/text.h"
#include "engine/report/export/markdown.h"
#include "engine/report/finding_text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string_view outcomeName(ModelVerdict::Outcome outcome) {
    return kOutcomeNames.at(static_cast<size_t>(outcome));
}

OrderedJson jsonOf(const Finding& finding) {
    OrderedJson json{{"code", codeName(finding.code)},
                     {"severity", severityName(finding.waived.value_or(finding.severity))},
                     {"waived", finding.waived.has_value()},
                     {"in_reference", !finding.candidate},
                     {"tensor_count", finding.tensors.size()},
                     {"seen", finding.seen},
                     {"advice", finding.advice}};
    if (!finding.tensor.empty())
        json["tensor"] = finding.tensor;
    return json;
}

std::string markdownOf(const ModelVerdict& verdict) {
    std::vector<std::string> items{markdownText(verdict.problem)};
    for (const Finding& finding : verdict.findings)
        items.push_back(concat("**", capitalized(severityText(finding)), finding.candidate ? "" : " in the reference",
                               "** (`", codeName(finding.code), "`): ", markdownText(finding.message())));
    for (const auto& [title, lines] : {std::pair{"Tested: ", &verdict.tested}, {"Not tested: ", &verdict.untested}})
        items.push_back(lines->empty() ? "" : markdownText(concat(title, join(*lines, "; "), ".")));
    return concat("### ", markdownText(verdict.label), "\n\n", bulletList(items));
}

} // namespace

TextTable verdictTable(std::span<const ModelVerdict> verdicts) {
    TextTable table{{{"Model"}, {"Verdict"}, {"Findings"}, {"Type and size"}}, {}};
    for (const ModelVerdict& verdict : verdicts)
        table.rows.push_back(
            {verdict.label, std::string(outcomeName(verdict.outcome)), countOf(verdict.findings), verdict.facts});
    return table;
}

std::string verdictsJson(std::span<const ModelVerdict> verdicts, Severity failOn) {
    OrderedJson root{{"format", "quantloupe-findings"},
                     {"format_version", 1},
                     {"program_version", QUANTLOUPE_VERSION},
                     {"fail_on", severityName(failOn)},
                     {"models", OrderedJson::array()}};
    for (const ModelVerdict& verdict : verdicts) {
        OrderedJson model{{"label", verdict.label},
                          {"verdict", outcomeName(verdict.outcome)},
                          {"findings", OrderedJson::array()},
                          {"tested", verdict.tested},
                          {"not_tested", verdict.untested}};
        std::ranges::transform(verdict.findings, std::back_inserter(model["findings"]), jsonOf);
        if (!verdict.problem.empty())
            model["problem"] = verdict.problem;
        root["models"].push_back(std::move(model));
    }
    // All but ASCII is escaped, so that a name from a file cannot steer a terminal.
    return root.dump(2, ' ', true, OrderedJson::error_handler_t::replace) + "\n";
}

std::string verdictsMarkdown(std::span<const ModelVerdict> verdicts) {
    std::string text = concat("## Check\n\n", markdownTable(verdictTable(verdicts)), "\n");
    for (const ModelVerdict& verdict : verdicts)
        text += markdownOf(verdict);
    return text + "Checked with Quantloupe " QUANTLOUPE_VERSION ".\n";
}

} // namespace ql
