#pragma once

#include "engine/analysis/diagnosis/causes.h"
#include "engine/pairing/pairing.h"
#include "engine/report/report.h"

// What the tensors near a suspect have to do with it. Opening or reading one throws Error or Cancelled.
namespace ql {

/// The reference has it as [inputs, outputs].
bool isStoredTransposed(const Operand& candidate);

/// Both sides of a job, with a row per output and known folds undone.
MatrixPair openUpright(const Job& job, CandidateId candidate, const std::stop_token& stop);

/// The nearest tensors of the reference that have the shape of this one, turned as openUpright() turns it.
std::vector<LookAlike> lookAlikesOf(std::span<const Job> jobs, TensorId tensor, CandidateId candidate);

/// The tensor of the same block whose own lines have the reciprocal factors of this one's lines, as the other side of a
/// fold has. The values of a vector are its outputs.
std::optional<TensorId> findFoldPartner(std::span<const Job> jobs, TensorId tensor, CandidateId candidate, Axis axis,
                                        const std::stop_token& stop);

} // namespace ql
