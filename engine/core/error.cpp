#include "engine/core/error.h"

#include <algorithm>

namespace ql {
namespace {

/// A part may quote a file: at any length, and with a zero byte, at which what() would end.
std::string messageOf(std::string_view file, std::string_view tensor, std::string_view cause) {
    constexpr size_t kLongest = 4096;
    std::string message;
    for (const std::string_view part : {file, tensor})
        message.append(part.substr(0, kLongest)).append(part.empty() ? "" : ": ");
    message.append(cause.substr(0, kLongest));
    std::ranges::replace(message, '\0', '?');
    return message;
}

} // namespace

Error::Error(std::string_view file, std::string_view tensor, std::string_view cause, Kind kind)
    : std::runtime_error(messageOf(file, tensor, cause)), m_kind(kind) {}

} // namespace ql
