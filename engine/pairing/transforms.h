#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// A change of layout that brings a candidate's tensor into the reference's. Tables select it by name.
struct Transform {
    std::string_view name;
    Shape (*reshape)(const Shape& shape);
    MatrixPtr (*wrap)(MatrixPtr matrix);
};

const Transform& transformNamed(std::string_view name);

} // namespace ql
