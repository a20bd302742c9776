#pragma once

#include <cstdint>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

namespace ql {

/// The one error type of the engine. Its message reads "file: tensor: cause", leaving out what does not apply.
class Error : public std::runtime_error {
public:
    enum class Kind : uint8_t {
        Unreadable,
        Unsupported,
        Incomplete ///< unreadable, because a tensor that belongs to it is missing
    };

    Error(std::string_view file, std::string_view tensor, std::string_view cause, Kind kind = Kind::Unreadable);
    Error(std::string_view file, std::string_view cause) : Error(file, {}, cause) {}
    explicit Error(std::string_view cause = {}) : Error({}, {}, cause) {}

    [[nodiscard]] Kind kind() const { return m_kind; }

private:
    Kind m_kind;
};

/// Unwinds work that was asked to stop. Not an Error, so that nothing records it as a damaged tensor.
struct Cancelled : std::exception {
    [[nodiscard]] const char* what() const noexcept override { return "cancelled"; }
};

inline void throwIfCancelled(const std::stop_token& stop) {
    if (stop.stop_requested())
        throw Cancelled();
}

} // namespace ql
