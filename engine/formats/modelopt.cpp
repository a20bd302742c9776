// The 4-bit floats of NVIDIA's ModelOpt. Its 8-bit layers are in scaled_bytes.cpp.
//   weight         U8 [N, K/2]   E2M1 codes, the even input in the low nibble
//   weight_scale   [N, K/16] of E4M3 for NVFP4, or [N, K/32] of E8M0 for MXFP4
//   weight_scale_2 F32           NVFP4 only: multiplies
//   pre_quant_scale [K]          optional: multiplies the layer's input

#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/input_factors.h"
#include "engine/formats/parts/microscaling.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/scaled.h"

namespace ql {
namespace {

void describeLayer(Layer& tensors, Weight& weight) {
    const StoredTensor& codes = tensors.need("weight");
    const StoredTensor& scales = tensors.need("weight_scale");
    if (describe(scales.dtype).bytes != 1)
        weight.refuse("ModelOpt's 4-bit integer format");
    const bool isNvfp4 = scales.dtype == DType::F8E4M3;
    const Microscaling& format = isNvfp4 ? kNvfp4 : kMxfp4;
    ScaledCodes layer = format.describe(codes, format.shapeOf(codes), weight);
    layer.scales = format.rowMajorScales(scales, weight);
    if (isNvfp4)
        layer.scales = rowsTimes(layer.scales, plainRow(ofFloats(tensors.need("weight_scale_2"), 1)));
    weight.decodeWith(layer);
    applyInputFactors(tensors, weight);
}

} // namespace

void claimModelOpt(Claims& claims) {
    // Nothing but the config tells these from ComfyUI's NVFP4, whose nibbles and scales are in another order.
    if (claims.config().method() != "modelopt")
        return;
    for (const std::string_view layer : claims.layersWith({"weight"})) {
        if (claims.findFree(layer, "weight")->dtype == DType::U8)
            claims.addLayer(layer, "weight", describeLayer);
    }
}

} // namespace ql
