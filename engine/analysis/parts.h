#pragma once

#include "engine/analysis/comparison.h"

// A comparison in shares, for several machines. report/merged.h joins them again.
namespace ql {

/// The jobs of part `number` of `count`, counted from 1: a run of them, of about equal bytes. The two layers of a fold
/// stay together.
std::vector<TensorId> jobsOfPart(const Comparison& comparison, int number, int count);

/// Those tensors of a report of the whole comparison, marked as that part. It reads a little of each file, to tell
/// these inputs from others on any machine. Throws Error.
Report partOf(Report whole, const Comparison& comparison, int number, int count, bool exact);

} // namespace ql
