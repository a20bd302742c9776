#pragma once

#include "app/cli/usage.h"
#include "app/outputs.h"
#include "engine/analysis/analysis.h"
#include "engine/planner/plan_types.h"
#include "engine/run/scoring.h"

namespace ql {

/// The options of `plan`, as they were typed: their meaning depends on the model.
struct PlanRequest {
    std::optional<Quantizer> quantizer;
    std::string start;
    std::vector<std::string> rules;
    std::string budget;
    std::string types;
    std::filesystem::path file;
    /// How to measure what matters; nothing for the table of kinds.
    std::optional<ScoringRequest> measuring;
};

struct Arguments {
    Command command = Command::Window;
    std::vector<std::filesystem::path> paths;
    OutputRequest outputs;
    std::vector<std::string> labels;
    std::optional<Pattern> only;
    std::filesystem::path importance;
    std::filesystem::path adapter;
    std::filesystem::path reference;
    Severity failOn = Severity::Error;
    std::vector<FindingCode> waived;
    AnalysisOptions analysis;
    std::optional<Share> part;
    /// Set if output error is asked for.
    std::optional<ScoringRequest> scoring;
    bool measuresHarm = false;
    /// The text or the token ids; empty for the usual text.
    std::filesystem::path scoringFile;
    std::optional<double> maxKl;
    PlanRequest plan;
    bool usesCache = true;
    bool opensDemo = false;
    bool printsMetadata = false;
};

/// `words` come after the program's name. Throws Error for bad usage.
Arguments parseArguments(const std::vector<std::string>& words);

} // namespace ql
