#include "engine/report/output_tables.h"

#include "engine/core/text.h"
#include "engine/report/model_facts.h"

#include <cmath>

namespace ql {
namespace {

/// With so many significant digits, trailing zeros included, so that a column reads evenly.
std::string withDigits(double value, int digits) {
    constexpr double kLeastPlain = 1e-5;
    constexpr double kMostPlain = 1e7;
    if (const bool isPlain = value >= kLeastPlain && value < kMostPlain; !isPlain)
        return shortNumber(value, 2);
    return fixedNumber(value, std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(value)))));
}

/// A token's line breaks and tabs are what it says, and so they are shown.
std::string visible(std::string_view text) {
    std::string shown;
    for (const char byte : text) {
        if (byte == '\n')
            shown += "↵";
        else if (byte == '\t')
            shown += "→";
        else
            shown += byte;
    }
    return printable(shown);
}

std::string quotedToken(std::string_view token) {
    return concat("“", visible(token), "”");
}

std::string predictionText(const Prediction& prediction) {
    return concat(quotedToken(prediction.token), " ", fixedNumber(100 * prediction.probability, 0), "%");
}

std::string describeText(const ScoredText& text) {
    return concat("Measured on ", counted(static_cast<size_t>(text.tokens), "token"), " of ",
                  text.name.empty() ? "the built-in text" : text.name, ", in ",
                  counted(static_cast<size_t>(text.contexts), "context"), ". The ", text.scoredTokens,
                  " predictions in their second halves are scored.");
}

std::string describeLeftOutRounding(const ModelInfo& model) {
    std::vector<std::string_view> rounded;
    if (model.output->quantizesActivations)
        rounded.emplace_back("activations");
    if (model.output->quantizesKvCache)
        rounded.emplace_back("its KV cache");
    return rounded.empty() ? ""
                           : concat(model.label, " also quantizes ", join(rounded, " and "),
                                    ", and is scored on its weights alone.");
}

/// A candidate under its short label.
struct Contender {
    std::string label;
    const OutputError* output;
};

OutputVerdict verdictOnOne(const Contender& model, std::string_view reference) {
    const Divergence& divergence = model.output->divergence.value();
    return {concat(model.label, " has a KL divergence of ", divergenceText(divergence), " from ", reference, "."),
            concat("Their likeliest next token is the same ", percent(divergence.top1Agreement), " of the time.")};
}

OutputVerdict verdictOnTwo(const Contender& closer, const Contender& further, std::string_view reference) {
    const std::optional<PairedDifference> difference = pairedDifference(*further.output, *closer.output);
    if (!difference) {
        return {concat(closer.label, " and ", further.label, " cannot be ranked."),
                "They were measured on different texts, or against different references."};
    }
    const double low = closer.output->divergence.value().mean;
    const double high = further.output->divergence.value().mean;
    if (low == high)
        return {concat(closer.label, " and ", further.label, " are equally close to ", reference, "."),
                concat("Each has a KL divergence of ", divergenceText(low), ".")};
    const std::string figures = concat(divergenceText(low), " against ", divergenceText(high));
    const std::string gap = divergenceText({.mean = difference->mean, .standardError = difference->standardError});
    if (!difference->isClear()) {
        return {concat(closer.label, " and ", further.label, " cannot be told apart on this text."),
                concat("Their KL divergences are ", figures, ". The difference, ", gap,
                       ", is within its uncertainty; more tokens may settle it.")};
    }
    constexpr double kLargestRatio = 1000;
    const std::string ratio =
        high < kLargestRatio * low ? concat(withDigits(high / low, high < 1.5 * low ? 3 : 2), " times lower, ") : "";
    return {concat(closer.label, " is closer to ", reference, " than ", further.label, " is."),
            concat("Its KL divergence is ", ratio, figures, ". The difference, ", gap, ", exceeds its uncertainty.")};
}

} // namespace

std::string divergenceText(double divergence) {
    return withDigits(divergence, 3);
}

std::string divergenceText(const Divergence& divergence) {
    return divergenceText(divergence.mean) +
           (divergence.standardError ? " ± " + withDigits(*divergence.standardError, 2) : "");
}

std::string agreementText(const Divergence& divergence) {
    return fixedNumber(100 * divergence.top1Agreement, 1) + "%";
}

TextTable outputErrorTable(const Report& report, std::span<const CandidateId> candidates) {
    TextTable table{{{"Model"}, {"Size", true}}, {}};
    if (report.reference)
        table.headings.insert(table.headings.end(),
                              {{"KL divergence", true}, {"Median", true}, {"p99", true}, {"Top-1 agreement", true}});
    table.headings.push_back({"Perplexity", true});
    if (report.reference)
        table.headings.push_back({"Reference perplexity", true});
    const ShortLabels labels(report);
    for (const CandidateId candidate : candidates) {
        const ModelInfo& model = report.candidates[candidate];
        const OutputError& output = *model.output;
        std::vector<std::string>& row =
            table.rows.emplace_back(std::vector{labels[candidate], model.size() > 0 ? humanBytes(model.size()) : ""});
        const std::optional<Divergence>& divergence = output.divergence;
        if (divergence) {
            row.insert(row.end(), {divergenceText(*divergence), divergenceText(divergence->median),
                                   divergenceText(divergence->p99), agreementText(*divergence)});
        }
        row.push_back(output.perplexity ? withDigits(*output.perplexity, 4) : "not measured");
        if (divergence)
            row.push_back(withDigits(divergence->referencePerplexity, 4));
        row.resize(table.headings.size());
    }
    return table;
}

TextTable changedTokensTable(const OutputError& output, size_t most) {
    TextTable table{{{"Text so far"}, {"Next token"}, {"Reference expects"}, {"Candidate expects"}, {"KL", true}}, {}};
    for (const ChangedToken& token :
         std::span(output.changedTokens).first(std::min(most, output.changedTokens.size()))) {
        table.rows.push_back({"…" + visible(token.before), quotedToken(token.next), predictionText(token.reference),
                              predictionText(token.candidate), divergenceText(token.divergence)});
    }
    return table;
}

std::optional<OutputVerdict> outputVerdict(const Report& report, std::span<const CandidateId> candidates) {
    const ShortLabels labels(report);
    std::vector<Contender> measured;
    for (const CandidateId candidate : candidates) {
        if (const ModelInfo& model = report.candidates[candidate];
            model.output->divergence && model.output->divergence->mean >= 0)
            measured.push_back({labels[candidate], &*model.output});
    }
    if (measured.empty())
        return std::nullopt;
    std::ranges::stable_sort(measured, {},
                             [](const Contender& model) { return model.output->divergence.value().mean; });
    const std::string_view reference = report.isDifference() ? "the reference" : "the original";
    return measured.size() == 1 ? verdictOnOne(measured[0], reference)
                                : verdictOnTwo(measured[0], measured[1], reference);
}

std::vector<std::string> describeOutputError(const Report& report, std::span<const CandidateId> candidates) {
    std::vector<std::pair<ScoredText, std::vector<std::string>>> labelsByText;
    std::vector<std::string> caveats;
    for (const CandidateId candidate : candidates) {
        const ModelInfo& model = report.candidates[candidate];
        if (const std::optional<Problem>& problem = model.output->problem)
            caveats.push_back(concat(model.label, " was not measured: ", problem->text(), "."));
        if (!model.output->perplexity)
            continue;
        auto group = std::ranges::find(labelsByText, model.output->text, [](const auto& known) { return known.first; });
        if (group == labelsByText.end())
            group = labelsByText.insert(group, {model.output->text, {}});
        group->second.push_back(model.label);
        caveats.push_back(describeLeftOutRounding(model));
        if (model.output->borrowsSettings)
            caveats.push_back(model.label + " has no config.json, and was run with the reference's.");
    }
    std::vector<std::string> lines;
    for (const auto& [text, labels] : labelsByText)
        lines.push_back((labelsByText.size() > 1 ? join(labels, ", ") + ": " : "") + describeText(text));
    std::ranges::remove_copy(caveats, std::back_inserter(lines), "");
    return lines;
}

} // namespace ql
