#pragma once

#include "engine/core/problem.h"

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

namespace ql {

/// The one error type of the engine. Its message is the text of its problem.
class Error : public std::runtime_error {
public:
    using Kind = Problem::Kind;

    explicit Error(Problem problem);

    Error(std::string_view file, std::string_view tensor, std::string_view cause, Kind kind = Kind::Damaged);
    Error(std::string_view file, std::string_view cause) : Error(file, {}, cause) {}
    explicit Error(std::string_view cause = {}) : Error({}, {}, cause) {}

    [[nodiscard]] const Problem& problem() const { return *m_problem; }

private:
    std::shared_ptr<const Problem> m_problem; ///< shared, so that copying the exception cannot throw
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
