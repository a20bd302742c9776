#include "app/cli/terminal.h"

#include "engine/core/error.h"
#include "engine/core/system.h"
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

ProgressLine::ProgressLine(std::function<std::string()> text) {
    if (!standardErrorIsTerminal())
        return;
    m_thread = std::jthread([text = std::move(text)](const std::stop_token& stop) {
        constexpr std::string_view kClearLine = "\r\x1b[K";
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        while (!sleeper.wait_for(lock, stop, std::chrono::milliseconds(200), [&] { return stop.stop_requested(); }))
            std::cerr << concat(kClearLine, text());
        std::cerr << kClearLine;
    });
}

} // namespace ql
