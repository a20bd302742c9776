#include "app/cli/arguments.h"

#include "engine/core/text.h"
#include "widgets/qt_text.h"

#include <QCommandLineParser>

namespace ql {
namespace {

using enum Command;

void checkUsage(const QCommandLineParser& parser, const CommandInfo& command) {
    const std::string usage = command.synopsis();
    for (const OptionInfo& option : allOptions()) {
        const QStringList values = parser.values(qs(option.name));
        if (parser.isSet(qs(option.name)) && !option.goesWith(command.command))
            throw Error(concat("--", option.name, " does not go with `", usage, "`"));
        if (values.contains(QString()) || (values.size() > 1 && option.name != "label" && option.name != "set"))
            throw Error(concat("--", option.name, " needs one ", option.value));
        if (const auto choices = option.choices();
            !choices.empty() && !values.isEmpty() &&
            std::ranges::count(choices, values.front().toLower().toStdString()) == 0)
            throw Error(concat("--", option.name, " is one of ", join(choices, ", ")));
    }
    const auto paths = static_cast<size_t>(parser.positionalArguments().size());
    if (paths < command.leastPaths || paths > command.mostPaths || parser.positionalArguments().contains(QString()))
        throw Error("usage: " + usage);
}

OutputRequest outputsOf(const QCommandLineParser& parser) {
    const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
    OutputRequest outputs{value("csv"), value("summary-csv"), value("json"), value("markdown"), value("plots")};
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
        request.quantizer = static_cast<Quantizer>(std::ranges::find(kQuantizerNames, lowerCase(value("quantizer"))) -
                                                   kQuantizerNames.begin());
    return request;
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
                        .opensDemo = parser.isSet("demo")};
    for (const QString& path : parser.positionalArguments())
        arguments.paths.emplace_back(path.toStdString());
    for (const QString& label : parser.values("label"))
        arguments.labels.push_back(label.toStdString());
    arguments.importance = parser.value("imatrix").toStdString();
    arguments.adapter = parser.value("adapter").toStdString();
    arguments.reference = parser.value("reference").toStdString();
    arguments.failOn = parser.value("fail-on").toLower() == "warning" ? Severity::Warning : Severity::Error;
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

} // namespace ql
