#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// A regular expression in Python's syntax, which is what quantization configs hold.
class Pattern {
public:
    enum class Anchor : uint8_t {
        Anywhere, ///< re.search
        AtStart,  ///< re.match
        Whole,    ///< re.fullmatch
    };

    explicit Pattern(std::string_view source, Anchor anchor = Anchor::Anywhere);

    [[nodiscard]] const std::string& source() const;
    /// Why the pattern is invalid; empty if it is valid. An invalid pattern matches nothing.
    [[nodiscard]] const std::string& problem() const;
    /// Throws Error if the pattern backtracks without end on `text`.
    [[nodiscard]] bool matches(std::string_view text) const;
    /// The indices of those of `count` texts that match. Throws Error if the pattern is invalid or takes too long.
    [[nodiscard]] std::vector<size_t> select(size_t count, const std::function<std::string_view(size_t)>& textOf) const;

    /// The pattern that matches `text` as it is.
    static std::string literal(std::string_view text);

private:
    struct Compiled;
    std::shared_ptr<const Compiled> m_compiled;
};

} // namespace ql
