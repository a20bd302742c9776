#pragma once

#include "engine/pairing/pairing.h"
#include "engine/report/report.h"

// A comparison in shares, for several machines. report/merged.h joins them again.
namespace ql {

class Comparison;

struct Share {
    int number = 1; ///< from 1
    int count = 1;
};

/// Narrows the selected jobs to one share: a run of them, of about equal bytes. The two layers of a fold stay together.
void keepShare(std::span<const Job> jobs, Share share, std::vector<bool>& isSelected);

/// Marks the outline of a comparison as its share. It reads a little of each file, to tell these inputs from others on
/// any machine. Throws Error.
void markAsPart(Report& outline, const Comparison& comparison, bool exact);

} // namespace ql
