// The GEMM layout of AutoAWQ and auto-round. For K inputs, N outputs and G groups:
//   qweight I32 [K, N/8]   4-bit codes; a word holds the even outputs of eight, then the odd ones
//   qzeros  I32 [G, N/8]   likewise
//   scales      [G, N]
// The scales that AWQ folds into other tensors are not stored; see pairing/folds.h.

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/code_rows.h"
#include "engine/formats/parts/groups.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/transposed.h"

namespace ql {
namespace {

constexpr Packing kPacking{4, Packing::Order::Interleaved};

void describeLayer(Layer& tensors, Weight& weight, const ModelConfig& config, const GroupSizes& sizes) {
    if (const std::string method = config.method(); !method.empty() && method != "awq" && method != "auto-round")
        weight.refuse(concat("the ", method, " format"));
    if (const std::string version = config.word("version"); !version.empty() && version != "gemm")
        weight.refuse(concat("AWQ's ", version, " layout"));
    const StoredTensor& codes = ofType(tensors.need("qweight"), {DType::I32});
    const StoredTensor& scales = ofFloats(tensors.need("scales"));
    const auto [inputs, words] = stackedExtent(codes);
    const Extent cells{stackedExtent(scales).rows, 8 * words};
    ofShape(codes, {inputs, words});
    ofShape(scales, {cells.rows, cells.cols});
    const Shape zerosShape{cells.rows, words};
    const StoredTensor& zeros = ofShape(ofType(tensors.need("qzeros"), {DType::I32}), zerosShape);
    weight.shape = {cells.cols, inputs};
    weight.scheme = Scheme::ofUnsigned("awq", 4, sizes.groupSizeOf(inputs, cells.rows, scales));
    weight.scheme.layout = Layout::Awq;
    // The group size is read late, because a rule of the config may yet settle it.
    weight.open = [&codes, &scales, &zeros, cells](const Weight& self, Extent extent) {
        if (Shape{extent.rows, extent.cols} != self.shape)
            self.refuse("reshaping a packed layer");
        return transposed(ScaledCodes{.codes = {&codes, {extent.cols, extent.rows}, kPacking},
                                      .block = {cells.rows == 1 ? extent.cols : self.scheme.groupSize.value(), 1},
                                      .scales = plainMatrix(scales, cells),
                                      .zeros = ScaledCodes{.codes = {&zeros, cells, kPacking}}()}());
    };
}

} // namespace

void claimAwq(Claims& claims) {
    const ModelConfig& config = claims.config();
    const GroupSizes sizes(config);
    for (const std::string_view layer : claims.layersWith({"qweight", "qzeros"})) {
        // GPTQ has the same names, but as many columns of codes as of scales.
        const StoredTensor* codes = claims.findFree(layer, "qweight");
        const StoredTensor* scales = claims.findFree(layer, "scales");
        const bool hasShapes = codes != nullptr && scales != nullptr && codes->shape.size() == 2 &&
                               scales->shape.size() == 2 && codes->shape[1] * 8 == scales->shape[1];
        if (hasShapes || config.method() == "awq")
            claims.addLayer(layer, "qweight",
                            [&](Layer& tensors, Weight& weight) { describeLayer(tensors, weight, config, sizes); });
    }
}

} // namespace ql
