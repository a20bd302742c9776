#include "engine/overrides/overrides.h"

#include "engine/core/text.h"

namespace ql {

std::string DeclaredScheme::text() const {
    if (!isQuantized())
        return "unquantized";
    std::string words = concat(bits, "-bit", dataType.empty() || dataType == "int" ? "" : " " + dataType);
    if (groupSize)
        words += *groupSize < 0 ? ", per channel" : concat(", group ", *groupSize);
    if (symmetric)
        words += *symmetric ? ", symmetric" : ", asymmetric";
    return words;
}

bool LayerOverride::contradictsStorage() const {
    if (!storedBits)
        return false;
    if (!declared.isQuantized())
        return *storedBits < DeclaredScheme::kUnquantizedBits;
    return declared.bits != *storedBits ||
           (declared.groupSize && storedGroupSize && declared.groupSize != storedGroupSize);
}

std::string LayerOverride::storedText() const {
    return storedBits ? DeclaredScheme{.bits = *storedBits, .groupSize = storedGroupSize}.text() : "";
}

} // namespace ql
