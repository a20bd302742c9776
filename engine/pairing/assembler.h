#pragma once

#include "engine/pairing/architecture.h"

namespace ql {

/// A stored tensor and what it holds.
struct Ingredient {
    const Operand* operand = nullptr;
    Recipe recipe;
    /// Which of the recipe's parts is wanted.
    size_t part = 0;
};

/// The candidate's tensors, one for each part of `target`, put together in the target's layout. Where they do not fit,
/// the result has the status ShapeMismatch. With `isUnverified` its steps say so.
Operand assemble(const Ingredient& target, const std::vector<Ingredient>& stored, const Sizes& sizes,
                 bool isUnverified);

/// `operand` with its rows and columns swapped.
Operand transposedOperand(const Operand& operand);
/// True if the operand's format would store a tensor of `shape` as it has.
bool isPaddingOf(const Operand& operand, const Shape& shape);
/// The first rows and columns of a matrix, or the start of a vector.
Operand croppedOperand(const Operand& operand, const Shape& shape);

/// Marks `candidate` as not fitting a reference of shape `wanted`.
void failOnShape(Operand& candidate, const Shape& wanted);

} // namespace ql
