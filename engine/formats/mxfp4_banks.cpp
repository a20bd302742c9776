// gpt-oss's experts. For a bank X of E experts, N outputs and B blocks of 32 inputs:
//   X_blocks U8 [E, N, B, 16]   E2M1 codes, the even input in the low nibble
//   X_scales U8 [E, N, B]       E8M0

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/microscaling.h"

namespace ql {

void claimMxfp4Banks(Claims& claims) {
    for (const StoredTensor& codes : claims.checkpoint().tensors) {
        if (!codes.name.ends_with("_blocks") || codes.dtype != DType::U8 || !claims.isFree(codes))
            continue;
        const std::string bank(withoutSuffix(codes.name, "_blocks"));
        const StoredTensor* scales = claims.checkpoint().find(bank + "_scales");
        claims.add(bank, {&codes, scales}, [&](Weight& weight) {
            weight.scheme.quantized = true;
            if (scales == nullptr)
                throw codes.error("its _scales tensor is missing", Error::Kind::Incomplete);
            const Shape& blocks = codes.shape;
            if (blocks.size() != 4 || blocks[3] != kMxfp4.block / 2)
                throw codes.error(concat("blocks of ", shapeText(blocks), " are not a bank of MXFP4 experts"));
            ScaledCodes layer = kMxfp4.describe(codes, {blocks[0], blocks[1], blocks[2] * kMxfp4.block}, weight);
            layer.scales = kMxfp4.rowMajorScales(*scales, weight);
            weight.decodeWith(layer);
        });
    }
}

} // namespace ql
