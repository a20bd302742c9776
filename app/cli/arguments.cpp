#include "app/cli/arguments.h"

#include "engine/core/text.h"
#include "widgets/qt_text.h"

#include <QCommandLineParser>

namespace ql {
namespace {

using enum Command;

struct CommandInfo {
    Command command;
    std::string_view name;
    std::string_view operands;
    size_t leastPaths;
    size_t mostPaths;
    std::string_view help;
};

constexpr auto kCommands = std::to_array<CommandInfo>({
    {Window, "", "[PATH...]", 0, SIZE_MAX, "open the window; roles are inferred"},
    {Compare, "compare", "REFERENCE CANDIDATE...", 2, SIZE_MAX, "measure the error of every tensor"},
    {Inspect, "inspect", "PATH...", 1, SIZE_MAX, "one model from its headers; or reports, CSVs and logs"},
    {Check, "check", "MODEL", 1, 1, "say what is wrong with a model, and why"},
    {Overrides, "overrides", "PATH", 1, 1, "the config's rules, and each layer as declared and stored"},
    {Plan, "plan", "REFERENCE [CANDIDATE...]", 1, SIZE_MAX, "simulate, choose and export the types of the next run"},
    {Merge, "merge", "PART.json...", 1, SIZE_MAX, "join the parts of one comparison"},
    {Demo, "demo", "DIR", 1, 1, "write the demo models into DIR"},
});

constexpr unsigned bit(Command command) {
    return 1U << static_cast<unsigned>(command);
}
constexpr unsigned kReporting = bit(Compare) | bit(Inspect) | bit(Merge);

struct OptionInfo {
    std::string_view name;
    std::string_view value;
    unsigned commands;
    std::string_view help;
};

constexpr auto kOptions = std::to_array<OptionInfo>({
    {"csv", "FILE", kReporting | bit(Overrides) | bit(Plan),
     "a row per candidate and tensor; for overrides and plan, per layer"},
    {"summary-csv", "FILE", kReporting, "a row per candidate, then totals by kind"},
    {"json", "FILE", kReporting | bit(Check), "the whole report, which the window opens without the models"},
    {"markdown", "FILE", kReporting, "the summary for a model card; links the --plots"},
    {"plots", "DIR", kReporting | bit(Overrides) | bit(Plan), "write the standard plots into DIR"},
    {"plot-format", "FORMAT", kReporting | bit(Overrides) | bit(Plan), "png (the default), svg or pdf"},
    {"metric", "NAME", kReporting, "the CSV column that the plots show (snr_db)"},
    {"label", "NAME", kReporting, "name the candidates, in order; may be repeated"},
    {"imatrix", "FILE", bit(Compare) | bit(Plan), "llama.cpp's importance matrix, for the weighted error"},
    {"adapter", "PATH", bit(Compare) | bit(Check), "a LoRA adapter that was merged into the candidates"},
    {"reference", "PATH", bit(Check), "the original, with which check finds more"},
    {"fail-on", "SEVERITY", bit(Check), "error (the default) or warning"},
    {"only", "REGEX", bit(Compare), "only the tensors whose name holds a match"},
    {"exact", "", bit(Compare), "percentiles and histograms from every weight; reads twice"},
    {"threads", "N", bit(Check) | bit(Compare) | bit(Plan), "how many threads (all cores)"},
    {"no-cache", "", bit(Check) | bit(Compare) | bit(Plan), "neither use nor keep cached results"},
    {"part", "K/N", bit(Compare), "only share K of N, counted from 1, for merge to join"},
    {"quantizer", "NAME", bit(Plan), "plan for auto-round, auto-round-asym or llama.cpp"},
    {"start", "TYPE", bit(Plan), "plan from this type, not from the first candidate"},
    {"set", "REGEX=TYPE", bit(Plan), "pin the matching layers to a type; may be repeated"},
    {"budget", "SIZE", bit(Plan), "suggest types for 4.5 bits per weight, say, or for 3.2GB"},
    {"types", "A,B,...", bit(Plan), "the types that may be suggested (all)"},
    {"out", "FILE", bit(Plan), "write the quantizer's file, and print its command"},
    {"demo", "", bit(Window), "open the demo in the window"},
});

void checkUsage(const QCommandLineParser& parser, const CommandInfo& command) {
    const std::string usage = concat("quantloupe ", command.name, command.name.empty() ? "" : " ", command.operands);
    for (const OptionInfo& option : kOptions) {
        const QStringList values = parser.values(qs(option.name));
        if (parser.isSet(qs(option.name)) && (option.commands & bit(command.command)) == 0)
            throw Error(concat("--", option.name, " does not go with `", usage, "`"));
        if (values.contains(QString()) || (values.size() > 1 && option.name != "label" && option.name != "set"))
            throw Error(concat("--", option.name, " needs one ", option.value));
    }
    const auto paths = static_cast<size_t>(parser.positionalArguments().size());
    if (paths < command.leastPaths || paths > command.mostPaths || parser.positionalArguments().contains(QString()))
        throw Error("usage: " + usage);
}

OutputRequest outputsOf(const QCommandLineParser& parser) {
    const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
    OutputRequest outputs{value("csv"), value("summary-csv"), value("json"), value("markdown"), value("plots")};
    if (parser.isSet("plot-format")) {
        const std::optional<PlotFormat> format = plotFormatNamed(lowerCase(value("plot-format")));
        if (!format)
            throw Error(concat("--plot-format is one of ", join(kPlotFormatNames, ", ")));
        outputs.plotFormat = *format;
    }
    if (parser.isSet("metric"))
        outputs.metric = findMetric(value("metric"));
    if (outputs.metric == nullptr) {
        std::vector<std::string_view> ids;
        std::ranges::transform(allMetrics(), std::back_inserter(ids), &Metric::id);
        throw Error(concat("--metric is one of ", join(ids, ", ")));
    }
    return outputs;
}

PlanRequest planRequestOf(const QCommandLineParser& parser) {
    const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
    PlanRequest request{
        .start = value("start"), .budget = value("budget"), .types = value("types"), .file = value("out")};
    for (const QString& rule : parser.values("set"))
        request.rules.push_back(rule.toStdString());
    if (parser.isSet("quantizer")) {
        const auto* found = std::ranges::find(kQuantizerNames, lowerCase(value("quantizer")));
        if (found == kQuantizerNames.end())
            throw Error(concat("--quantizer is one of ", join(kQuantizerNames, ", ")));
        request.quantizer = static_cast<Quantizer>(found - kQuantizerNames.begin());
    }
    return request;
}

} // namespace

Arguments parseArguments(const std::vector<std::string>& words) {
    const auto* named =
        words.empty() ? kCommands.end()
                      : std::ranges::find(kCommands.begin() + 1, kCommands.end(), words.front(), &CommandInfo::name);
    const CommandInfo& command = named == kCommands.end() ? kCommands.front() : *named;
    QCommandLineParser parser;
    parser.addOption(QCommandLineOption(QStringList{"h", "help"}));
    parser.addOption(QCommandLineOption("version"));
    for (const OptionInfo& option : kOptions)
        parser.addOption({qs(option.name), {}, qs(option.value)});
    QStringList list(command.name.empty() ? 1 : 0); // the parser skips its first word
    std::ranges::transform(words, std::back_inserter(list), qs);
    if (!parser.parse(list))
        throw Error(parser.errorText().toStdString() + " See quantloupe --help.");
    if (parser.isSet("help") || parser.isSet("version"))
        return {.command = parser.isSet("help") ? Help : Version};
    checkUsage(parser, command);

    Arguments arguments{.command = command.command,
                        .outputs = outputsOf(parser),
                        .plan = planRequestOf(parser),
                        .usesCache = !parser.isSet("no-cache"),
                        .opensDemo = parser.isSet("demo")};
    for (const QString& path : parser.positionalArguments())
        arguments.paths.emplace_back(path.toStdString());
    for (const QString& label : parser.values("label"))
        arguments.labels.push_back(label.toStdString());
    arguments.importance = parser.value("imatrix").toStdString();
    arguments.adapter = parser.value("adapter").toStdString();
    arguments.reference = parser.value("reference").toStdString();
    if (const QString severity = parser.value("fail-on").toLower(); severity == "warning")
        arguments.failOn = Severity::Warning;
    else if (!severity.isEmpty() && severity != "error")
        throw Error("--fail-on is error or warning");
    arguments.analysis.exact = parser.isSet("exact");
    if (parser.isSet("threads")) {
        constexpr int kMostThreads = 256;
        arguments.analysis.threads = parser.value("threads").toInt();
        if (arguments.analysis.threads < 1 || arguments.analysis.threads > kMostThreads)
            throw Error(concat("--threads needs a number from 1 to ", kMostThreads));
    }
    if (parser.isSet("part")) {
        const int number = parser.value("part").section(u'/', 0, 0).toInt();
        const int count = parser.value("part").section(u'/', 1).toInt();
        if (number < 1 || number > count || count > ReportPart::kMostParts)
            throw Error(
                concat("--part needs K/N, such as 1/8, with K from 1 to N and N up to ", ReportPart::kMostParts));
        arguments.part = {number, count};
    }
    if (parser.isSet("only")) {
        if (const Pattern& only = arguments.only.emplace(parser.value("only").toStdString()); !only.problem().empty())
            throw Error("--only is not a valid pattern: " + only.problem());
    }
    return arguments;
}

std::string helpText() {
    const auto line = [](std::string left, size_t width, std::string_view right) {
        left.resize(width, ' ');
        return concat("  ", left, right, "\n");
    };
    std::string text = "Quantloupe inspects quantized model weights.\n\n";
    for (const CommandInfo& command : kCommands)
        text += line(concat("quantloupe ", command.name, command.name.empty() ? "" : " ", command.operands), 44,
                     command.help);
    text += "\nA PATH is a model's folder, a shard or index in it, a single file, a Hugging Face cache folder,\n"
            "or a repo id that is already in that cache. A FILE of - is standard output.\n\n";
    for (const OptionInfo& option : kOptions)
        text += line(concat("--", option.name, " ", option.value), 22, option.help);
    return text + line("--version, --help", 18, "") +
           "\nExit status: 0 done; 1 some tensor could not be read or decoded, or check found an error; 2 bad usage,\n"
           "or an input that cannot be opened or an output that cannot be written.\n";
}

} // namespace ql
