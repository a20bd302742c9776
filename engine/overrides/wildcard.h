#pragma once

#include <string>
#include <string_view>

// Names in which `*` stands for any text.
namespace ql {

/// Whether all of `name` fits.
bool fitsWildcard(std::string_view name, std::string_view wildcard);
/// The same as the source of a Pattern.
std::string patternOfWildcard(std::string_view wildcard);

} // namespace ql
