#include "engine/core/error.h"

#include <algorithm>

namespace ql {
namespace {

/// A part may quote a file: at any length, and with a zero byte, at which what() would end.
std::string quotable(std::string_view part) {
    constexpr size_t kLongest = 4096;
    std::string text(part.substr(0, kLongest));
    std::ranges::replace(text, '\0', '?');
    return text;
}

} // namespace

Error::Error(Problem problem)
    : std::runtime_error(problem.text()), m_problem(std::make_shared<Problem>(std::move(problem))) {}

Error::Error(std::string_view file, std::string_view tensor, std::string_view cause, Kind kind)
    : Error(Problem{.kind = kind, .file = quotable(file), .tensor = quotable(tensor), .cause = quotable(cause)}) {}

} // namespace ql
