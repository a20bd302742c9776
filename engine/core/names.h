#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace ql {

/// The value of an enumeration that a file spells `name`. `names` is in the enumeration's order.
template <class Enum, size_t kCount>
constexpr std::optional<Enum> valueNamed(const std::array<std::string_view, kCount>& names, std::string_view name) {
    const auto place = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    return place < kCount ? std::optional(static_cast<Enum>(place)) : std::nullopt;
}

} // namespace ql
