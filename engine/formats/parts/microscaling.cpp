#include "engine/formats/parts/microscaling.h"

#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/plain_matrix.h"

namespace ql {

Shape Microscaling::shapeOf(const StoredTensor& codes) const {
    return withColumns(codes.shape, stackedExtent(codes).cols * ql::describe(codes.dtype).bytes * 8 / bits);
}

ScaledCodes Microscaling::describe(const StoredTensor& codes, const Shape& shape, Weight& weight) const {
    const DType type = codes.dtype == DType::F8E5M2 ? DType::F8E5M2 : DType::F8E4M3;
    weight.scheme =
        bits == 4 ? Scheme::ofFloat4(std::string(name), block) : Scheme::ofFloat8(std::string(name), type, block);
    ofType(codes, {bits == 4 ? DType::U8 : type, DType::U32});
    weight.shape = shape;
    const Extent extent{elementCount(shape) / shape.back(), shape.back()};
    return {.codes = bits == 4 ? CodeRows::ofFloat4(codes, extent) : CodeRows::ofFloat8(codes, extent, type),
            .block = {1, block}};
}

MatrixPtr Microscaling::rowMajorScales(const StoredTensor& scales, const Weight& weight) const {
    const Shape& shape = weight.shape.value();
    ofShape(ofType(scales, {scaleType, DType::U8}), withColumns(shape, ceilDiv(shape.back(), block)));
    return plainMatrix(scales, stackedExtent(scales), scaleType);
}

void Microscaling::decode(const StoredTensor& codes, const StoredTensor& scales, Weight& weight) const {
    ScaledCodes layer = describe(codes, shapeOf(codes), weight);
    layer.scales = rowMajorScales(scales, weight);
    weight.decodeWith(layer);
}

} // namespace ql
