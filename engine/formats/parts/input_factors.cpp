#include "engine/formats/parts/input_factors.h"

#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/cropped.h"
#include "engine/matrix/scaled.h"

namespace ql {

void applyInputFactors(Layer& tensors, Weight& weight) {
    const StoredTensor* factors = tensors.find("pre_quant_scale");
    if (factors == nullptr)
        return;
    if (weight.shape.value().size() != 2)
        weight.refuse("a pre_quant_scale on what is not a matrix");
    const Extent stored{weight.shape->front(), weight.shape->back()};
    // Their number is the true width of a padded layer.
    const int64_t inputs = elementCount(factors->shape);
    ofFloats(*factors, roundUp(inputs, weight.padding) == stored.cols ? inputs : stored.cols);
    weight.shape->back() = inputs;
    weight.undone.push_back({Step::Kind::TimesPreQuantScale});
    weight.decodeWith([unscaled = weight, factors, stored, inputs] {
        return columnsTimes(cropped(unscaled.open(unscaled, stored), {stored.rows, inputs}), plainRow(*factors));
    });
}

} // namespace ql
