#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>

namespace ql {

/// Throws Error if standard output cannot take it all.
void printOutput(std::string_view text);
/// One line on standard error, after the program's name.
void printProblem(std::string_view text);

/// Keeps a line of progress on standard error, if that is a terminal, for as long as it lives.
class ProgressLine {
public:
    explicit ProgressLine(std::function<std::string()> text);

private:
    std::jthread m_thread;
};

} // namespace ql
