#include "engine/report/coverage.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ql {
namespace {

/// A tensor that is damaged has its verdict, though it was not read.
bool failedForAnotherReason(const Entry& entry) {
    return entry.status == Status::Unreadable && std::ranges::any_of(entry.problems, [](const Problem& problem) {
               return problem.kind == Problem::Kind::ReadFailed || problem.owner != Problem::Owner::Model;
           });
}

size_t unopenedFilesOf(const ModelInfo& model) {
    return static_cast<size_t>(std::ranges::count(model.problems, Problem::Kind::ReadFailed, &Problem::kind));
}

} // namespace

std::string describeCoverage(const Report& report) {
    if (!report.part && report.isComplete())
        return {};
    const auto computed = static_cast<size_t>(std::ranges::count_if(report.tensors, &TensorRecord::isComputed));
    std::vector<std::string> limits;
    if (!report.only.empty())
        limits.push_back("those that match " + report.only);
    if (report.part)
        limits.push_back(concat("part ", report.part->number, " of ", report.part->count));
    if (limits.empty())
        limits.emplace_back("the others were not computed");
    const std::string share = report.lacksRows ? concat("only ", counted(computed, "tensor"))
                                               : concat(computed, " of ", counted(report.tensors.size(), "tensor"));
    return concat("Covers ", share, ": ", join(limits, ", "));
}

Untested untestedIn(const Report& report) {
    Untested untested{.unopenedFiles = report.reference ? unopenedFilesOf(*report.reference) : 0,
                      .lacksRows = report.lacksRows};
    const Pattern& notWeights = NameTables::builtIn().notWeights;
    for (const CandidateId candidate : report.candidateIds()) {
        untested.unopenedFiles += unopenedFilesOf(report.candidates[candidate]);
        untested.unscoredModels += report.candidates[candidate].output->problem ? 1 : 0;
        for (const TensorId tensor : report.tensorIds()) {
            const Entry& entry = report.entryOf(tensor, candidate);
            if (entry.status == Status::NotComputed)
                ++untested.notComputed;
            else if (entry.status == Status::Unsupported && !notWeights.matches(report.tensors[tensor]->name))
                ++untested.unsupported;
            else if (failedForAnotherReason(entry))
                ++untested.unread;
        }
    }
    return untested;
}

std::vector<std::string> describeUntested(const Report& report) {
    const Untested untested = untestedIn(report);
    std::vector<std::string> lines;
    const auto add = [&](size_t count, std::string_view noun, std::string_view why) {
        if (count > 0)
            lines.push_back(concat(counted(count, noun), " ", why));
    };
    add(untested.unsupported, "tensor", "whose format is not decoded");
    add(untested.unread, "tensor", "that could not be read");
    add(untested.unopenedFiles, "file", "that could not be read");
    add(untested.notComputed, "tensor", "that the run did not reach");
    if (untested.unscoredModels > 0)
        lines.push_back("the output error of " + counted(untested.unscoredModels, "model"));
    if (std::ranges::any_of(report.candidates,
                            [](const ModelInfo& model) { return model.output->divergence && !model.output->control; }))
        lines.emplace_back("whether the KL divergence is what the formats should give");
    if (untested.lacksRows)
        lines.emplace_back("the tensors that this report leaves out");
    if (report.lacksSurveys)
        lines.emplace_back(
            "damage to rows and groups of inputs, which the release that made this report did not look for");
    if (report.isImported())
        lines.push_back(concat("all that needs the weights, which a ", originName(report.origin), " does not hold"));
    else if (report.kind() == Report::Kind::ModelAlone || report.isDifference())
        lines.emplace_back("whether the weights are the original's (swapped, scaled or partly zeroed tensors, damaged "
                           "single weights, most dropped tensors): that needs the original as the reference");
    return lines;
}

bool pairsNothing(const Report& report, CandidateId candidate) {
    bool hasUnpaired = false;
    for (const TensorId tensor : report.tensorIds()) {
        const Status status = report.entryOf(tensor, candidate).status;
        // What is yet to come, or is another part's, may well pair.
        const bool mayPair = status == Status::NotComputed && (report.only.empty() || report.part);
        if (status == Status::Ok || isFailure(status) || mayPair)
            return false;
        hasUnpaired |= status == Status::OnlyInReference || status == Status::OnlyInCandidate;
    }
    return hasUnpaired;
}

} // namespace ql
