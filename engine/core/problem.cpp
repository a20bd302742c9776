#include "engine/core/problem.h"

namespace ql {

std::string Problem::text() const {
    std::string words;
    if (owner == Owner::Reference)
        words = "in the reference, ";
    else if (owner == Owner::Adapter)
        words = "in the adapter, ";
    for (const std::string* part : {&file, &tensor})
        words.append(*part).append(part->empty() ? "" : ": ");
    return words + cause;
}

} // namespace ql
