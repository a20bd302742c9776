#include "engine/formats/scheme.h"

#include "engine/core/text.h"
#include "engine/formats/parts/small_floats.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

Scheme ofFloat(std::string name, int bits, int largest, std::optional<int64_t> groupSize) {
    Scheme scheme = Scheme::ofUnsigned(std::move(name), bits, groupSize);
    scheme.isFixed = true;
    scheme.endpointCodes = scheme.saturatedCodes = {largest, largest + scheme.codeCount / 2};
    return scheme;
}

} // namespace

bool hasGrid(const Scheme& scheme) {
    return scheme.quantized && scheme.mantissaBits == 0;
}

double stepOf(const Scheme& scheme, double peak) {
    return std::ldexp(2 * peak, -std::clamp(scheme.bits, 1, 8));
}

int64_t groupLength(const Scheme& scheme, int64_t cols) {
    const int64_t length = scheme.groupSize.value_or(scheme.blockLength);
    return length > 0 ? std::min(length, cols) : cols;
}

std::string groupText(std::optional<int64_t> groupSize) {
    return !groupSize ? "tensor" : *groupSize == Scheme::kWholeRow ? "channel" : concat("g", *groupSize);
}

std::string Scheme::name() const {
    return isFixed ? family : concat(family, "-int", bits, "-", groupText(groupSize));
}

Scheme Scheme::ofUnsigned(std::string family, int bits, std::optional<int64_t> groupSize) {
    return {.family = std::move(family),
            .quantized = true,
            .bits = bits,
            .groupSize = groupSize,
            .isFixed = false,
            .codeCount = 1 << bits};
}

Scheme Scheme::ofSigned(std::string family, int bits, std::optional<int64_t> groupSize) {
    Scheme scheme = ofUnsigned(std::move(family), bits, groupSize);
    scheme.lowestCode = -scheme.codeCount / 2;
    return scheme;
}

Scheme Scheme::ofSymmetric(std::string family, int bits, std::optional<int64_t> groupSize) {
    Scheme scheme = ofSigned(std::move(family), bits, groupSize);
    scheme.saturatedCodes = {0, 1, scheme.codeCount - 1};
    return scheme;
}

Scheme Scheme::ofFloat4(std::string name, int64_t groupSize) {
    return ofFloat(std::move(name), 4, 7, groupSize);
}

Scheme Scheme::ofFloat8(std::string name, DType type, std::optional<int64_t> groupSize) {
    Scheme scheme = ofFloat(std::move(name), 8, Float8::of(type).largest, groupSize);
    scheme.mantissaBits = mantissaBitsOf(type);
    return scheme;
}

} // namespace ql
