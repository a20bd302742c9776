#include "engine/pairing/transforms.h"

#include "engine/matrix/transposed.h"

#include <array>

namespace ql {
namespace {

constexpr auto kTransforms = std::to_array<Transform>({
    {"transposed", [](const Shape& shape) { return Shape(shape.rbegin(), shape.rend()); }, transposed},
});

} // namespace

const Transform& transformNamed(std::string_view name) {
    const auto* found = std::ranges::find(kTransforms, name, &Transform::name);
    if (found == kTransforms.end())
        throw std::logic_error("a table names an unknown transform");
    return *found;
}

} // namespace ql
