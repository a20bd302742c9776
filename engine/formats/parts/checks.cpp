#include "engine/formats/parts/checks.h"

#include "engine/core/text.h"

namespace ql {
namespace {

const StoredTensor& notEmpty(const StoredTensor& tensor) {
    if (tensor.byteSize == 0)
        throw tensor.error("it is empty");
    return tensor;
}

} // namespace

const StoredTensor& ofType(const StoredTensor& tensor, std::initializer_list<DType> types) {
    if (!std::ranges::contains(types, tensor.dtype)) {
        std::vector<std::string_view> names;
        for (const DType type : types)
            names.push_back(describe(type).name);
        throw tensor.error(concat("expected ", join(names, " or "), ", found ", describe(tensor.dtype).name));
    }
    if (!tensor.strides.empty())
        throw tensor.error("codes that are not row-major are not supported", Error::Kind::Unsupported);
    return notEmpty(tensor);
}

const StoredTensor& ofShape(const StoredTensor& tensor, const Shape& shape) {
    if (tensor.shape != shape)
        throw tensor.error(concat("expected ", shapeText(shape), ", found ", shapeText(tensor.shape)));
    return tensor;
}

const StoredTensor& ofFloats(const StoredTensor& tensor) {
    if (!describe(tensor.dtype).isFloat)
        throw tensor.error(concat("expected floating-point values, found ", describe(tensor.dtype).name));
    return notEmpty(tensor);
}

const StoredTensor& ofFloats(const StoredTensor& tensor, int64_t count) {
    if (elementCount(tensor.shape) != count)
        throw tensor.error(
            concat("expected ", counted(static_cast<size_t>(count), "value"), ", found ", shapeText(tensor.shape)));
    return ofFloats(tensor);
}

Extent stackedExtent(const StoredTensor& tensor) {
    if (tensor.shape.size() < 2 || tensor.byteSize == 0)
        throw tensor.error(concat("expected a matrix, found ", shapeText(tensor.shape)));
    return {elementCount(tensor.shape) / tensor.shape.back(), tensor.shape.back()};
}

Shape withColumns(Shape shape, int64_t cols) {
    shape.back() = cols;
    return shape;
}

} // namespace ql
