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

std::string Refusal::text() const {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"the packing format ", "the data type ", "the scheme ", "inputs that are reordered by ", "the algorithm "});
    return concat(serverName(server), " refuses ", kWords.at(static_cast<size_t>(setting)), value);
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

std::string LayerOverride::textOf(Server server) const {
    const auto reading = std::ranges::find(readings, server, &ServerReading::server);
    if (reading == readings.end())
        return {};
    return reading->scheme ? reading->scheme->text() : "at odds with the rest of its fused group";
}

std::string LayerOverride::serversText() const {
    const std::string inVllm = textOf(Server::Vllm);
    const std::string inSglang = textOf(Server::Sglang);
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
