#pragma once

#include "engine/pairing/operand.h"
#include "engine/report/report.h"

// What a tensor shows without a reference. These throw Error or Cancelled.
namespace ql {

/// An activation, KV or global scale that is 0, NaN or infinite: the tensor itself, or one of its layer's.
std::optional<Diagnosis> findBadScale(const Operand& operand, const std::stop_token& stop);

/// Servers keep one global scale for the layers that they fuse, so that a layer with another is scaled wrongly.
std::optional<Diagnosis> findUnsharedScale(const Operand& operand, const std::stop_token& stop);

/// Weights are far below 1, but scaled codes fill the range of their type.
bool holdsBareCodes(const Operand& operand, const TensorRecord& record, const std::stop_token& stop);

/// Bare codes, zero points that are off, or the marks of an earlier quantizer, from a few rows.
std::optional<Diagnosis> examineAlone(const Operand& operand, const TensorRecord& record, const std::stop_token& stop);

} // namespace ql
