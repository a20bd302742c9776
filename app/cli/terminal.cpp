#include "app/cli/terminal.h"

#include "engine/analysis/analysis.h"
#include "engine/core/text.h"

#include <condition_variable>
#include <iostream>

namespace ql {

void printOutput(std::string_view text) {
    if (!(std::cout << text << std::flush))
        throw Error("standard output cannot be written");
}

void printProblem(std::string_view text) {
    std::cerr << concat("quantloupe: ", printable(text), "\n");
}

ProgressLine::ProgressLine(std::function<Progress()> progress) {
    if (!standardErrorIsTerminal())
        return;
    m_thread = std::jthread([progress = std::move(progress)](const std::stop_token& stop) {
        constexpr std::string_view kClearLine = "\r\x1b[K";
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        while (!sleeper.wait_for(lock, stop, std::chrono::milliseconds(200), [&] { return stop.stop_requested(); }))
            std::cerr << concat(kClearLine, progress().text());
        std::cerr << kClearLine;
    });
}

} // namespace ql
