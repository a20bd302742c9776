// Formats that are recognised but not decoded. Refusing them by name keeps their codes from being scored as weights.

#include "engine/core/text.h"
#include "engine/formats/format.h"

#include <array>

namespace ql {
namespace {

struct Signature {
    std::string_view suffix; ///< of a tensor that only this format has
    std::string_view name;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {".comfy_quant", "ComfyUI"},
    {".scale_weight", "ComfyUI scaled FP8"},
    {".weight_packed", "compressed-tensors"},
    {".weight_scale_inv", "block FP8"},
    {".weight_scale", "scaled FP8, FP4 or int8"},
    {".weight.absmax", "bitsandbytes 4-bit"},
    {".SCB", "bitsandbytes int8"},
    {".trellis", "EXL3"},
    {".q_weight", "EXL2"},
    {".W_q", "HQQ"},
    {".codebooks", "AQLM"},
    {".weight._data", "quanto"},
    {".weight._data._data", "quanto"},
    {"._weight_qdata", "torchao"},
    {".B", "Marlin"},
    {".qweight", "packed integer"},
});

/// True for a weight that is too narrow to be meant without the scales beside it.
bool holdsBareCodes(const StoredTensor* weight) {
    return weight != nullptr && (!describe(weight->dtype).isFloat || describe(weight->dtype).bytes == 1);
}

void refuse(Claims& claims, std::string name, const std::vector<const StoredTensor*>& parts, std::string_view format) {
    claims.add(std::move(name), parts, [&](Weight& weight) {
        weight.scheme = {.family = std::string(format), .quantized = true};
        const std::string method = claims.checkpoint().config.word("quant_method");
        throw Error(parts.front()->file->name, weight.name,
                    concat("the ", format, " format", method.empty() ? "" : " (quant_method " + method + ")",
                           " is not supported"),
                    Error::Kind::Unsupported);
    });
}

void refuseLayer(Claims& claims, std::string_view layer, std::string_view format) {
    std::vector<const StoredTensor*> parts;
    for (const StoredTensor& tensor : claims.checkpoint().startingWith(concat(layer, "."))) {
        const std::string_view rest = std::string_view(tensor.name).substr(layer.size() + 1);
        if (claims.isFree(tensor) && rest != "bias" && (!contains(rest, ".") || rest.starts_with("weight.")))
            parts.push_back(&tensor);
    }
    refuse(claims, concat(layer, ".weight"), parts, format);
}

void claimBySignature(Claims& claims, const Signature& signature) {
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        // Mamba-like layers have a floating-point parameter that is called B.
        if (claims.isFree(tensor) && tensor.name.ends_with(signature.suffix) &&
            (signature.suffix != ".B" || holdsBareCodes(&tensor)))
            refuseLayer(claims, withoutSuffix(tensor.name, signature.suffix), signature.name);
    }
}

void claimByScales(Claims& claims, const StoredTensor& codes) {
    const std::string_view layer = withoutSuffix(codes.name, ".weight");
    if (claims.findFree(layer, "scales") != nullptr) {
        refuseLayer(claims, layer, "MLX");
    } else if (claims.findFree(layer, "scale") != nullptr) {
        refuseLayer(claims, layer, "scaled FP8, FP4 or int8");
    } else {
        // Banks of experts are parameters, not layers, so their scales are named by a suffix.
        for (const std::string_view suffix : {"_scales", "_scale", "_scale_inv", "_weight_scale"}) {
            const StoredTensor* scales = claims.checkpoint().find(concat(codes.name, suffix));
            if (scales != nullptr && claims.isFree(*scales) && claims.isFree(codes))
                refuse(claims, codes.name, {&codes, scales}, "scaled FP8, FP4 or int8");
        }
    }
}

} // namespace

void claimUndecoded(Claims& claims) {
    for (const Signature& signature : kSignatures)
        claimBySignature(claims, signature);
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (claims.isFree(tensor) && !tensor.problem && holdsBareCodes(&tensor))
            claimByScales(claims, tensor);
    }
}

} // namespace ql
