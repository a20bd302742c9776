#pragma once

#include "engine/report/report.h"

// What `check` says of each model.
namespace ql {

struct ModelVerdict {
    /// The gravest first.
    enum class Outcome : uint8_t { NotOpened, Failed, Incomplete, Passed };

    Outcome outcome = Outcome::Passed;
    std::string label;
    std::string facts; ///< "Q4_K_M, 105 MB, 6.24 bits/weight"
    /// Its own, and then those on the reference.
    std::vector<Finding> findings;
    std::vector<std::string> tested;
    std::vector<std::string> untested;
    /// Why it was not opened.
    std::string problem;
};

constexpr auto kOutcomeNames = std::to_array<std::string_view>({"not-opened", "failed", "incomplete", "passed"});

/// One for each candidate. It fails with a finding of `failOn` or graver, on itself or on the reference.
std::vector<ModelVerdict> verdictsOn(const Report& report, Severity failOn);

} // namespace ql
