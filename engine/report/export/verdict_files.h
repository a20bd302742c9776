#pragma once

#include "engine/report/summary_tables.h"
#include "engine/report/verdicts.h"

namespace ql {

/// A row for each model.
TextTable verdictTable(std::span<const ModelVerdict> verdicts);
/// For scripts: the findings without the tensors' figures. docs/findings.md describes it.
std::string verdictsJson(std::span<const ModelVerdict> verdicts, Severity failOn);
/// For a pull request or the summary of a CI job.
std::string verdictsMarkdown(std::span<const ModelVerdict> verdicts);

} // namespace ql
