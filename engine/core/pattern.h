#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace ql {

/// A regular expression in Python's syntax, which is what quantization configs hold.
class Pattern {
public:
    enum class Anchor : uint8_t {
        Anywhere, ///< re.search
        AtStart,  ///< re.match
    };

    explicit Pattern(std::string_view source, Anchor anchor = Anchor::Anywhere);

    /// Why the pattern is invalid; empty if it is valid. An invalid pattern matches nothing.
    [[nodiscard]] const std::string& problem() const;
    /// Throws Error if the pattern backtracks without end on `text`.
    [[nodiscard]] bool matches(std::string_view text) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> m_compiled;
};

} // namespace ql
