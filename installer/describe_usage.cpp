// usage: describe_usage DIR
// Writes the man page and the shells' completions, from the tables that the program itself parses by.

#include "app/cli/usage.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

using namespace ql;

namespace {

std::string replaced(std::string_view text, char letter, std::string_view with) {
    return join(split(text, letter), with);
}

std::string quotedWord(std::string_view text) {
    return concat("'", replaced(text, '\'', R"('\'')"), "'");
}

std::span<const CommandInfo> namedCommands() {
    return allCommands().subspan(1);
}

std::string namesOfCommands(std::string_view separator, const OptionInfo* option = nullptr) {
    std::vector<std::string_view> names;
    for (const CommandInfo& command : namedCommands()) {
        if (option == nullptr || option->goesWith(command.command))
            names.push_back(command.name);
    }
    return join(names, separator);
}

bool takesPath(const OptionInfo& option) {
    return option.value == "FILE" || option.value == "DIR" || option.value == "PATH";
}

std::string manPage() {
    const auto roff = [](std::string_view text) { return replaced(text, '-', "\\-"); };
    std::string page = ".TH QUANTLOUPE 1 \"\" \"Quantloupe " QUANTLOUPE_VERSION R"("
.SH NAME
quantloupe \- inspect quantized model weights
.SH DESCRIPTION
Quantloupe compares a quantized model with its original, from the whole model down to the single weight,
and says what is wrong with a file and why. It runs no code from a model, uses no network and never writes to a model.
Only the window needs a display.
.SH COMMANDS
)";
    for (const CommandInfo& command : allCommands())
        page += concat(".TP\n.B ", command.synopsis(), "\n", roff(command.help), "\n");
    page += concat(".PP\n", roff(kAboutPaths), ".SH OPTIONS\n");
    for (const OptionInfo& option : allOptions()) {
        const std::string commands = namesOfCommands(", ", &option);
        page += concat(".TP\n\\fB\\-\\-", roff(option.name), "\\fR \\fI", option.value, "\\fR\n", roff(option.help),
                       commands.empty() ? "" : concat("\n.br\nFor ", commands, "."), "\n");
    }
    return concat(page, ".SH EXIT STATUS\n", kAboutStatus, R"(.SH ENVIRONMENT
.TP
.BR HF_HUB_CACHE ", " HF_HOME
Where repo ids are looked up.
.TP
.B QUANTLOUPE_SIMD
Forces an instruction set, such as AVX2.
.SH FILES
.TP
.I ~/.cache/quantloupe
Finished comparisons. It can be deleted at any time.
.TP
.I ~/.config/quantloupe
The window's settings.
.SH EXAMPLES
.nf
quantloupe demo demo
quantloupe check demo/damaged \-\-reference demo/original
quantloupe compare demo/original demo/w4 \-\-csv errors.csv \-\-plots plots
.fi
.SH SEE ALSO
The manual is in share/doc/quantloupe, under the prefix that the program is installed in.
)");
}

std::string bashCompletion() {
    std::string values;
    for (const OptionInfo& option : allOptions()) {
        if (!option.value.empty())
            values += concat("        --", option.name, ") ",
                             takesPath(option)
                                 ? "return"
                                 : concat("compopt +o default 2>/dev/null; words='", join(option.choices(), " "), "'"),
                             " ;;\n");
    }
    std::string options;
    for (const CommandInfo& command : allCommands()) {
        std::string words = "--help --version";
        for (const OptionInfo& option : allOptions())
            words += option.goesWith(command.command) ? concat(" --", option.name) : "";
        options.insert(0,
                       concat("            ", command.name.empty() ? "*" : command.name, ") words='", words, "' ;;\n"));
    }
    return concat("_quantloupe() {\n    local words=\n    case $3 in\n", values,
                  "        *) [[ $2 == -* ]] && case ${COMP_WORDS[1]} in\n", options,
                  "        esac ;;\n    esac\n    if ((COMP_CWORD == 1)) && [[ $2 != -* ]]; then words='",
                  namesOfCommands(" "), R"(' ; fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _quantloupe quantloupe
)");
}

std::string zshCompletion() {
    std::string cases;
    for (const CommandInfo& command : allCommands()) {
        std::string line = concat(command.name.empty() ? "*" : command.name, ") _arguments --help --version");
        for (const OptionInfo& option : allOptions()) {
            const std::string action = takesPath(option) ? "_files" : concat("(", join(option.choices(), " "), ")");
            if (option.goesWith(command.command))
                line += " \\\n    " +
                        quotedWord(concat("*--", option.name, "[", option.help, "]",
                                          option.value.empty() ? "" : concat(":", option.value, ":", action)));
        }
        if (command.name.empty())
            line += concat(" '1: :_alternative \"commands:command:(", namesOfCommands(" "), ")\" files:path:_files'");
        cases.insert(0, line + " '*:path:_files' ;;\n");
    }
    return concat("#compdef quantloupe\ncase ${words[1,CURRENT-1][2]} in\n", cases, "esac\n");
}

std::string fishCompletion() {
    std::string text = "complete -c quantloupe -l help\ncomplete -c quantloupe -l version\n";
    for (const CommandInfo& command : namedCommands())
        text += concat("complete -c quantloupe -n __fish_use_subcommand -a ", command.name, " -d ",
                       quotedWord(command.help), "\n");
    for (const OptionInfo& option : allOptions()) {
        const std::string commands = namesOfCommands(" ", &option);
        text +=
            concat("complete -c quantloupe -n ",
                   commands.empty() ? "__fish_use_subcommand" : quotedWord("__fish_seen_subcommand_from " + commands),
                   " -l ", option.name,
                   option.value.empty() ? ""
                   : takesPath(option)  ? " -r"
                                        : " -x -a " + quotedWord(join(option.choices(), " ")),
                   " -d ", quotedWord(option.help), "\n");
    }
    return text;
}

} // namespace

int main(int count, char** words) try {
    const std::filesystem::path folder = count > 1 ? words[1] : ".";
    writeWholeFile(folder / "quantloupe.1", manPage());
    writeWholeFile(folder / "quantloupe.bash", bashCompletion());
    writeWholeFile(folder / "_quantloupe", zshCompletion());
    writeWholeFile(folder / "quantloupe.fish", fishCompletion());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
