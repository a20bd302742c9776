#include "app/cli/arguments.h"

#include "engine/core/names.h"
#include "engine/core/text.h"
#include "widgets/qt_text.h"

#include <QCommandLineParser>

#include <cmath>

namespace ql {
namespace {

using enum Command;

void checkUsage(const QCommandLineParser& parser, const CommandInfo& command) {
    const std::string usage = command.synopsis();
    for (const OptionInfo& option : allOptions()) {
        const QStringList values = parser.values(qs(option.name));
        if (parser.isSet(qs(option.name)) && !option.goesWith(command.command))
            throw Error(concat("--", option.name, " does not go with `", usage, "`"));
        const bool mayRepeat = option.name == "label" || option.name == "set" || option.name == "waive";
        if (values.contains(QString()) || (values.size() > 1 && !mayRepeat))
            throw Error(concat("--", option.name, " needs one ", option.value));
        const std::vector<std::string_view> choices = option.choices();
        const auto isChoice = [&](const QString& value) {
            return std::ranges::contains(choices, value.toLower().toStdString());
        };
        if (!choices.empty() && !std::ranges::all_of(values, isChoice))
            throw Error(concat("--", option.name, " is one of ", join(choices, ", ")));
    }
    const auto paths = static_cast<size_t>(parser.positionalArguments().size());
    if (paths < command.leastPaths || paths > command.mostPaths || parser.positionalArguments().contains(QString()))
        throw Error("usage: " + usage);
}

OutputRequest outputsOf(const QCommandLineParser& parser) {
    const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
    OutputRequest outputs{value("csv"), value("summary-csv"), value("json"), value("markdown"), value("plots")};
    outputs.findings = value("findings");
    if (parser.isSet("plot-format"))
        outputs.plotFormat = plotFormatNamed(lowerCase(value("plot-format"))).value();
    if (parser.isSet("metric"))
        outputs.metric = &metric(lowerCase(value("metric")));
    return outputs;
}

PlanRequest planRequestOf(const QCommandLineParser& parser) {
    const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
    PlanRequest request{
        .start = value("start"), .budget = value("budget"), .types = value("types"), .file = value("out")};
    for (const QString& rule : parser.values("set"))
        request.rules.push_back(rule.toStdString());
    if (parser.isSet("quantizer"))
        request.quantizer = quantizerNamed(value("quantizer"));
    return request;
}

std::optional<int64_t> tokenCountOf(const QCommandLineParser& parser, const char* name) {
    if (!parser.isSet(name))
        return std::nullopt;
    const int count = parseIndex(parser.value(name).toStdString()).value_or(0);
    if (count < Batch::kLeastContext)
        throw Error(concat("--", name, " needs a whole number from ", Batch::kLeastContext, " to ", kMaxIndex));
    return count;
}

/// The other options have been read.
void readScoring(const QCommandLineParser& parser, Arguments& arguments) {
    const BatchSize size{tokenCountOf(parser, "tokens"), tokenCountOf(parser, "context")};
    const bool hasIds = parser.isSet("token-ids");
    const Metric* plotted = arguments.outputs.metric;
    arguments.measuresHarm =
        parser.isSet("harm") || (arguments.command == Compare && plotted != nullptr && plotted->display.needsHarm);
    const bool plansByHarm = arguments.command == Command::Plan && !parser.isSet("table");
    if (parser.isSet("table") && (size.tokens || size.context || hasIds || parser.isSet("text")))
        throw Error("--table does not run the model, so it takes no text");
    if (!plansByHarm && !arguments.measuresHarm && !parser.isSet("output-error") && !parser.isSet("text") && !hasIds &&
        !parser.isSet("max-kl")) {
        if (size.tokens || size.context)
            throw Error("--tokens and --context go with --output-error");
        return;
    }
    if (hasIds && (parser.isSet("text") || size.context))
        throw Error("--token-ids gives the contexts themselves, so it goes with neither --text nor --context");
    if (size.tokens && size.context && *size.tokens < *size.context)
        throw Error("--tokens is less than one --context");
    if (arguments.part)
        throw Error("output error needs the whole model, so it does not go with --part");
    if (parser.isSet("max-kl")) {
        arguments.maxKl = parseNumber(parser.value("max-kl").toStdString());
        if (!arguments.maxKl || !std::isfinite(*arguments.maxKl) || *arguments.maxKl < 0)
            throw Error("--max-kl needs a number from 0 up, such as 0.05");
    }
    arguments.scoring = {.size = size,
                         // A card states the findings, and so needs all the evidence that the window has.
                         .runsControls = arguments.command == Check || !arguments.outputs.markdown.empty(),
                         .threads = arguments.analysis.threads,
                         .usesCache = arguments.usesCache};
    arguments.scoringFile = parser.value(hasIds ? "token-ids" : "text").toStdString();
    if (!arguments.scoringFile.empty()) {
        const ScoringText::Kind kind = hasIds ? ScoringText::Kind::TokenIds : ScoringText::Kind::Text;
        arguments.scoring->text = std::make_shared<ScoringText>(ScoringText::ofFile(arguments.scoringFile, kind));
    }
    if (plansByHarm) // the text is for the plan, and no candidate is scored
        arguments.plan.measuring = std::exchange(arguments.scoring, std::nullopt);
}

} // namespace

Arguments parseArguments(const std::vector<std::string>& words) {
    const std::span<const CommandInfo> commands = allCommands();
    const auto named =
        words.empty() ? commands.end() : std::ranges::find(commands.subspan(1), words.front(), &CommandInfo::name);
    const CommandInfo& command = named == commands.end() ? commands.front() : *named;
    QCommandLineParser parser;
    parser.addOption(QCommandLineOption(QStringList{"h", "help"}));
    parser.addOption(QCommandLineOption("version"));
    for (const OptionInfo& option : allOptions())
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
                        .opensDemo = parser.isSet("demo"),
                        .printsMetadata = parser.isSet("metadata")};
    for (const QString& path : parser.positionalArguments())
        arguments.paths.emplace_back(path.toStdString());
    for (const QString& label : parser.values("label"))
        arguments.labels.push_back(label.toStdString());
    arguments.importance = parser.value("imatrix").toStdString();
    arguments.adapter = parser.value("adapter").toStdString();
    arguments.reference = parser.value("reference").toStdString();
    arguments.failOn = parser.value("fail-on").toLower() == "warning" ? Severity::Warning : Severity::Error;
    for (const QString& code : parser.values("waive"))
        arguments.waived.push_back(valueNamed<FindingCode>(kFindingCodeNames, code.toLower().toStdString()).value());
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
    readScoring(parser, arguments);
    return arguments;
}

} // namespace ql
