#pragma once

#include "engine/analysis/comparison.h"
#include "engine/analysis/survey.h"

namespace ql {

class WorkspacePool;

/// The job that is being diagnosed, among the others that it may have been mixed up with.
struct Setting {
    const Comparison& comparison;
    TensorId tensor;
    WorkspacePool& pool;
    const std::stop_token& stop;

    [[nodiscard]] const Job& job() const { return comparison.jobs()[tensor]; }
};

/// Every way in which one candidate's tensor differs from its original as it should not. Throws Error or Cancelled.
std::vector<Diagnosis> examine(const Setting& setting, CandidateId candidate, const Entry& entry, Survey survey);

} // namespace ql
