#include "engine/overrides/wildcard.h"

#include "engine/core/pattern.h"
#include "engine/core/text.h"

#include <ranges>

namespace ql {

bool fitsWildcard(std::string_view name, std::string_view wildcard) {
    size_t star = wildcard.find('*');
    if (star == std::string_view::npos)
        return name == wildcard;
    if (!name.starts_with(wildcard.substr(0, star)))
        return false;
    name.remove_prefix(star);
    wildcard.remove_prefix(star + 1);
    // Each piece between two stars is best matched as early as it can be.
    for (star = wildcard.find('*'); star != std::string_view::npos; star = wildcard.find('*')) {
        const size_t at = name.find(wildcard.substr(0, star));
        if (at == std::string_view::npos)
            return false;
        name.remove_prefix(at + star);
        wildcard.remove_prefix(star + 1);
    }
    return name.ends_with(wildcard);
}

std::string patternOfWildcard(std::string_view wildcard) {
    return join(split(wildcard, '*') | std::views::transform(Pattern::literal), ".*");
}

} // namespace ql
