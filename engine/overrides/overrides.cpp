#include "engine/overrides/overrides.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ql {

std::string DeclaredScheme::text() const {
    if (!isQuantized())
        return "unquantized";
    std::string words = concat(bits, "-bit", dataType.empty() || dataType == "int" ? "" : " " + dataType);
    if (groupSize && *groupSize != 0)
        words += *groupSize < 0 ? ", per channel" : concat(", group ", *groupSize);
    if (symmetric)
        words += *symmetric ? ", symmetric" : ", asymmetric";
    return words;
}

std::string DeclaredScheme::brief() const {
    if (!isQuantized())
        return "unquantized";
    if (std::ranges::any_of(dataType, [](char letter) { return letter >= '0' && letter <= '9'; }))
        return dataType;
    return concat(bits, "-bit",
                  groupSize.value_or(0) == 0 ? ""
                  : groupSize < 0            ? " channel"
                                             : concat(" g", groupSize.value_or(0)));
}

bool DeclaredScheme::loadsLike(const DeclaredScheme& other) const {
    return isQuantized() ? bits == other.bits && groupSize == other.groupSize && symmetric == other.symmetric
                         : !other.isQuantized();
}

bool LayerOverride::contradictsStorage() const {
    if (!storedBits)
        return false;
    if (!declared.isQuantized())
        return *storedBits < DeclaredScheme::kUnquantizedBits;
    return declared.bits != *storedBits ||
           (declared.groupSize && storedGroupSize && declared.groupSize != storedGroupSize);
}

std::optional<DeclaredScheme> LayerOverride::stored() const {
    return storedBits ? std::optional(DeclaredScheme{.bits = *storedBits, .groupSize = storedGroupSize}) : std::nullopt;
}

std::string LayerOverride::serversText() const {
    std::vector<std::string> parts;
    if (!inVllm.empty())
        parts.push_back(concat(inVllm == inSglang ? "vLLM and SGLang: " : "vLLM: ", inVllm));
    if (!inSglang.empty() && inSglang != inVllm)
        parts.push_back("SGLang: " + inSglang);
    if (!fusedConflict.empty())
        parts.push_back("vLLM and SGLang refuse its fused group: " + fusedConflict);
    return join(parts, "; ");
}

} // namespace ql
