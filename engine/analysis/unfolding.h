#pragma once

#include "engine/pairing/operand.h"

#include <stop_token>

namespace ql {

struct OpenOperand {
    MatrixPtr matrix;
    Steps steps; ///< beyond Operand::steps()
};

/// The operand's decoder, with the scales that its quantizer folded taken out again. The first call for a fold reads
/// the tensors that tell whether it is there, and what its scales are. Throws Error or Cancelled, also if one of those
/// cannot be read: left folded, the operand would give wrong numbers.
OpenOperand openUnfolded(const Operand& operand, const std::stop_token& stop);

} // namespace ql
