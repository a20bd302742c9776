#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

// The commands and options as data: for the parser, the help, the man page and the shells' completion.
namespace ql {

enum class Command : uint8_t { Window, Compare, Inspect, Check, Overrides, Plan, Merge, Demo, Help, Version };

struct CommandInfo {
    Command command;
    std::string_view name;
    std::string_view operands;
    size_t leastPaths;
    size_t mostPaths;
    std::string_view help;

    /// "quantloupe check MODEL".
    [[nodiscard]] std::string synopsis() const;
};

struct OptionInfo {
    std::string_view name;
    std::string_view value;
    unsigned commands; ///< a bit for each
    std::string_view help;

    [[nodiscard]] bool goesWith(Command command) const;
    /// Empty if it is not one of a few words.
    [[nodiscard]] std::vector<std::string_view> choices() const;
};

/// The window, which has no name, comes first.
std::span<const CommandInfo> allCommands();
std::span<const OptionInfo> allOptions();

constexpr std::string_view kAboutPaths =
    "A PATH is a model's folder, a shard or index in it, a single file, a Hugging Face cache folder,\n"
    "or a repo id that is already in that cache. A FILE of - is standard output.\n";
constexpr std::string_view kAboutStatus =
    "0 done; 1 compare could not pair, read or decode some tensor or run some model, or check found an error;\n"
    "2 bad usage, or an input that cannot be opened or an output that cannot be written;\n"
    "3 check found nothing, but could not test some of the weights or run some model.\n";

std::string helpText();

} // namespace ql
