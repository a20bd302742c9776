#include "engine/findings/inspection.h"
#include "engine/report/output_tables.h"

#include <cmath>

namespace ql {
namespace {

/// Sound files reach about twice their control; see docs/output-error.md.
constexpr double kExcessFactor = 4;
/// Less than an 8-bit file costs, and so no fault whatever the formats.
constexpr double kNegligibleDivergence = 1e-3;

/// The first stage whose hidden state errs far more than the control's. An error's square is what adds to the
/// divergence.
std::optional<Stage> startOfDrift(const OutputError& output) {
    constexpr double kNegligibleDrift = 1e-3;
    const std::vector<double>& expected = output.control.value().drift;
    for (size_t index = 0; index < std::min(output.drift.size(), expected.size()); ++index) {
        if (output.drift[index] > std::max(std::sqrt(kExcessFactor) * expected[index], kNegligibleDrift))
            return Stage::ofHiddenState(index);
    }
    return std::nullopt;
}

/// Its matrices, by name.
TensorIds tensorsIn(const Inspection& model, const Stage& stage) {
    return model.where([&](const TensorRecord& record, const Entry& entry) {
        return stage.kind == Stage::Kind::Block && record.place.block == stage.block && entry.storage &&
               record.isMatrix();
    });
}

void findNonFiniteOutput(Inspection& model, const OutputError& output, Problem::Owner owner) {
    if (!output.nonFiniteAt || !output.problem || output.problem->owner != owner)
        return;
    model.add(
        FindingCode::NonFiniteOutput, Severity::Error, tensorsIn(model, *output.nonFiniteAt),
        concat("Running it gives NaN or overflows in ", output.nonFiniteAt->text()),
        "Everything after that is lost. Look there for a weight or a scale that is not finite or is far too large.");
}

void findExcessDivergence(Inspection& model, const OutputError& output) {
    const Control& control = output.control.value();
    if (control.candidateDivergence <= std::max(kExcessFactor * control.divergence, kNegligibleDivergence))
        return;
    const std::optional<Stage> start = startOfDrift(output);
    const std::string seen = concat("Its KL divergence is ", divergenceText(control.candidateDivergence),
                                    ", where plainly rounding the original to the same formats gives ",
                                    divergenceText(control.divergence), " (both on ", control.scoredTokens, " tokens)",
                                    start ? ", and the drift begins in " + start->text() : "");
    const std::string_view advice =
        start ? "Look at the tensors there, and at settings that differ from the original's, such as the rope or the "
                "norms' epsilon."
              : "No block drifts far more than it should, so look first at the final norm and the head.";
    model.add(FindingCode::ExcessKl, Severity::Error, start ? tensorsIn(model, *start) : TensorIds(), seen, advice);
}

} // namespace

void findOutputFaults(Inspection& model) {
    if (!model.candidate()) {
        // Every candidate's result tells the same of the reference.
        const std::vector<ModelInfo>& candidates = model.report.candidates;
        const auto failed = std::ranges::find_if(candidates, [](const ModelInfo& candidate) {
            return candidate.output->nonFiniteAt &&
                   candidate.output->problem.value_or(Problem()).owner == Problem::Owner::Reference;
        });
        if (failed != candidates.end())
            findNonFiniteOutput(model, *failed->output, Problem::Owner::Reference);
        return;
    }
    const OutputError& output = *model.info.output;
    findNonFiniteOutput(model, output, Problem::Owner::Model);
    if (output.pastFloat16At && !output.nonFiniteAt) {
        model.add(FindingCode::Float16Overflow, Severity::Warning, tensorsIn(model, *output.pastFloat16At),
                  concat("Its hidden state exceeds 65,504 in ", output.pastFloat16At->text(),
                         ", and the reference's never does"),
                  "It overflows there when it is run in float16, as most kernels for quantized weights are.");
    }
    if (output.control)
        findExcessDivergence(model, output);
    if (const std::optional<double> limit = model.report.maxKl;
        limit && output.divergence && output.divergence->mean > *limit) {
        model.add(FindingCode::KlLimit, Severity::Error, {},
                  concat("Its KL divergence is ", divergenceText(*output.divergence), ", above the limit of ",
                         exactNumber(*limit)),
                  "It needs wider types or a calibrated method, unless another finding names a fault.");
    }
}

} // namespace ql
