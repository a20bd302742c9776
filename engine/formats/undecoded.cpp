// Formats that are recognised but not decoded. Refusing them by name keeps their codes from being scored as weights.

#include "engine/core/text.h"
#include "engine/formats/claims.h"

#include <array>

namespace ql {
namespace {

struct Signature {
    std::string_view suffix; ///< of a tensor that only this format has
    std::string_view name;
};

constexpr std::string_view kScaled = "scaled FP8, FP4 or integer";
constexpr auto kSignatures = std::to_array<Signature>({
    {"q_weight", "EXL2"},
    {"W_q", "HQQ"},
    {"codebooks", "AQLM"},
    {"weight._data", "quanto"},
    {"weight._data._data", "quanto"},
    {"_weight_qdata", "torchao"},
    {"bitmask", "sparse bitmask"},
    {"B", "Marlin"},
    {"qweight", "packed integer"},
    {"weight_packed", "packed integer"},
    {"weight_scale_inv", kScaled},
    {"weight_scale", kScaled},
});

/// True for a weight that is too narrow to be meant without the scales beside it.
bool holdsBareCodes(const StoredTensor* weight) {
    return weight != nullptr && (!describe(weight->dtype).isFloat || describe(weight->dtype).bytes == 1);
}

[[noreturn]] void refuse(Weight& weight, std::string_view format, const ModelConfig& config) {
    weight.scheme = {.family = std::string(format), .quantized = true};
    const std::string method = config.method();
    weight.refuse(concat(format == kScaled ? "this " : "the ", format, " format",
                         !method.empty()     ? " (quant_method " + method + ")"
                         : format == kScaled ? " (no config names its maker)"
                                             : ""));
}

void refuseLayer(Claims& claims, std::string_view layer, std::string_view format) {
    claims.addLayer(layer, "weight",
                    [&](Layer& /*tensors*/, Weight& weight) { refuse(weight, format, claims.config()); });
}

void claimByScales(Claims& claims, const StoredTensor& codes) {
    const std::string_view layer = withoutSuffix(codes.name, ".weight");
    if (claims.findFree(layer, "scales") != nullptr || claims.findFree(layer, "scale") != nullptr) {
        refuseLayer(claims, layer, kScaled);
        return;
    }
    // Banks of experts are parameters, not layers, so their scales are named by a suffix.
    for (const std::string_view suffix : {"_scales", "_scale", "_scale_inv", "_weight_scale"}) {
        const StoredTensor* scales = claims.checkpoint().find(concat(codes.name, suffix));
        if (scales != nullptr && claims.isFree(*scales) && claims.isFree(codes))
            claims.add(codes.name, {&codes, scales}, [&](Weight& weight) { refuse(weight, kScaled, claims.config()); });
    }
}

} // namespace

void claimUndecoded(Claims& claims) {
    for (const Signature& signature : kSignatures) {
        for (const std::string_view layer : claims.layersWith({signature.suffix})) {
            // Mamba-like layers have a floating-point parameter that is called B.
            if (signature.suffix != "B" || holdsBareCodes(claims.findFree(layer, "B")))
                refuseLayer(claims, layer, signature.name);
        }
    }
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (claims.isFree(tensor) && !tensor.problem && holdsBareCodes(&tensor))
            claimByScales(claims, tensor);
    }
}

} // namespace ql
