#include "app/cli/usage.h"

#include "engine/core/text.h"
#include "engine/planner/plan_types.h"
#include "engine/report/metrics.h"
#include "widgets/plots/figure_export.h"

namespace ql {
namespace {

using enum Command;

constexpr auto kCommands = std::to_array<CommandInfo>({
    {Window, "", "[PATH...]", 0, SIZE_MAX, "open the window; roles are inferred"},
    {Compare, "compare", "REFERENCE CANDIDATE...", 2, SIZE_MAX, "measure the error of every tensor"},
    {Inspect, "inspect", "PATH...", 1, SIZE_MAX, "one model from its headers; or reports, CSVs and logs"},
    {Check, "check", "MODEL...", 1, SIZE_MAX, "say what is wrong with each model, and why"},
    {Overrides, "overrides", "PATH", 1, 1, "the config's rules, and each layer as declared and stored"},
    {Plan, "plan", "REFERENCE [CANDIDATE|PLAN...]", 1, SIZE_MAX,
     "measure what matters, and choose the next run's types"},
    {Merge, "merge", "PART.json...", 1, SIZE_MAX, "join the parts of one comparison"},
    {Demo, "demo", "DIR", 1, 1, "write the demo models into DIR"},
});

constexpr unsigned bit(Command command) {
    return 1U << static_cast<unsigned>(command);
}

constexpr unsigned kReporting = bit(Compare) | bit(Inspect) | bit(Merge);

constexpr unsigned kScoring = bit(Compare) | bit(Check);

constexpr auto kOptions = std::to_array<OptionInfo>({
    {"csv", "FILE", kReporting | bit(Overrides) | bit(Plan),
     "a row per candidate and tensor; for overrides and plan, per layer"},
    {"summary-csv", "FILE", kReporting, "a row per candidate, then totals by kind"},
    {"json", "FILE", kReporting | bit(Check) | bit(Plan),
     "the whole report, which the window opens without the models"},
    {"findings", "FILE", bit(Check), "each model's verdict and findings, as short JSON"},
    {"markdown", "FILE", kReporting | bit(Check),
     "a section for a model card, with the --plots; for check, the findings"},
    {"plots", "DIR", kReporting | bit(Overrides) | bit(Plan), "write the standard plots into DIR"},
    {"plot-format", "FORMAT", kReporting | bit(Overrides) | bit(Plan), "png (the default), svg or pdf"},
    {"metric", "NAME", kReporting, "the CSV column that the plots show (harm if measured, else snr_db)"},
    {"label", "NAME", kReporting, "name the candidates, in order; may be repeated"},
    {"metadata", "", bit(Inspect), "also print every key, with the chat template and the text of token ids"},
    {"imatrix", "FILE", bit(Compare) | bit(Plan), "llama.cpp's importance matrix, for the weighted error"},
    {"adapter", "PATH", bit(Compare) | bit(Check), "a LoRA adapter that was merged into the candidates"},
    {"reference", "PATH", bit(Check), "the original, with which check finds more"},
    {"fail-on", "SEVERITY", bit(Check), "error (the default) or warning"},
    {"waive", "CODE", bit(Check), "findings of this code are shown, but do not fail; may be repeated"},
    {"output-error", "", kScoring, "run the models, and measure KL divergence and perplexity"},
    {"harm", "", bit(Compare), "that, and estimate each tensor's share of the divergence"},
    {"text", "FILE", kScoring | bit(Plan), "the text to run them on (a built-in one)"},
    {"token-ids", "FILE", kScoring | bit(Plan), "instead of a text: a line of token ids per context"},
    {"tokens", "N", kScoring | bit(Plan), "how many tokens of the text (2048)"},
    {"context", "N", kScoring | bit(Plan), "the tokens of one context (512)"},
    {"max-kl", "X", bit(Check), "a KL divergence above X is an error"},
    {"only", "REGEX", bit(Compare), "only the tensors whose name holds a match"},
    {"exact", "", bit(Compare), "percentiles and histograms from every weight; reads twice"},
    {"threads", "N", bit(Check) | bit(Compare) | bit(Plan), "how many threads (all cores)"},
    {"no-cache", "", bit(Check) | bit(Compare) | bit(Plan), "neither use nor keep cached results"},
    {"part", "K/N", bit(Compare), "only share K of N, counted from 1, for merge to join"},
    {"quantizer", "NAME", bit(Plan), "plan for auto-round, auto-round-asym, llama.cpp or llm-compressor"},
    {"start", "TYPE", bit(Plan), "plan from this type or stock mix, not from the first candidate"},
    {"set", "REGEX=TYPE", bit(Plan), "pin the matching layers to a type; may be repeated"},
    {"budget", "SIZE", bit(Plan), "suggest types for 4.5 bits per weight, say, 3.2GB, or Q4_K_M's size"},
    {"types", "A,B,...", bit(Plan), "the types that may be suggested, or all (those that vLLM loads)"},
    {"table", "", bit(Plan), "guess what matters from a table of kinds, and do not run the model"},
    {"out", "FILE", bit(Plan), "write the quantizer's file, and print its command"},
    {"demo", "", bit(Window), "open the demo in the window"},
});

} // namespace

std::string CommandInfo::synopsis() const {
    return concat("quantloupe ", name, name.empty() ? "" : " ", operands);
}

bool OptionInfo::goesWith(Command command) const {
    return (commands & bit(command)) != 0;
}

std::vector<std::string_view> OptionInfo::choices() const {
    if (name == "plot-format")
        return {kPlotFormatNames.begin(), kPlotFormatNames.end()};
    if (name == "quantizer")
        return {kQuantizerNames.begin(), kQuantizerNames.end()};
    if (name == "waive")
        return {kFindingCodeNames.begin(), kFindingCodeNames.end()};
    if (name == "fail-on")
        return {severityName(Severity::Error), severityName(Severity::Warning)};
    std::vector<std::string_view> ids;
    if (name == "metric")
        std::ranges::transform(allMetrics(), std::back_inserter(ids), &Metric::id);
    return ids;
}

std::span<const CommandInfo> allCommands() {
    return kCommands;
}

std::span<const OptionInfo> allOptions() {
    return kOptions;
}

std::string helpText() {
    const auto line = [](std::string left, size_t width, std::string_view right) {
        left.resize(width, ' ');
        return concat("  ", left, right, "\n");
    };
    std::string text = "Quantloupe inspects quantized model weights.\n\n";
    for (const CommandInfo& command : kCommands)
        text += line(command.synopsis(), 47, command.help);
    text += concat("\n", kAboutPaths, "\n");
    for (const OptionInfo& option : kOptions)
        text += line(concat("--", option.name, " ", option.value), 22, option.help);
    return concat(text, "  --version, --help\n\nExit status: ", kAboutStatus);
}

} // namespace ql
