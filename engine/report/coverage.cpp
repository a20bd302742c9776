#include "engine/report/coverage.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/report/audit_text.h"

#include <algorithm>
#include <set>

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

std::vector<CandidateId> candidatesAmong(const Report& report, std::optional<CandidateId> only) {
    return only ? std::vector{*only} : report.candidateIds().toVector();
}

/// Each check that met an obstacle is told once, with the first.
std::vector<std::string> gapsOfAudits(const Report& report, std::span<const CandidateId> candidates) {
    std::map<AuditCheck::Kind, std::vector<std::string>> labelsOfCheck;
    std::map<AuditCheck::Kind, Problem> obstacleOfCheck;
    bool lacksAudit = false;
    for (const CandidateId candidate : candidates) {
        const ModelInfo& model = report.candidates[candidate];
        lacksAudit |= !model.audit;
        for (const AuditCheck& check : model.audit ? model.audit->checks : std::span<const AuditCheck>()) {
            if (check.obstacle) {
                labelsOfCheck[check.kind].push_back(model.label);
                obstacleOfCheck.emplace(check.kind, *check.obstacle);
            }
        }
    }
    std::vector<std::string> lines;
    for (const auto& [check, labels] : labelsOfCheck) {
        const std::string where = labels.size() < candidates.size() ? concat(" in ", someOf(labels)) : "";
        lines.push_back(concat(subjectOf(check), where, " (", obstacleOfCheck.at(check).text(), ")"));
    }
    if (lacksAudit && !report.isImported())
        lines.emplace_back("the config's sizes, the tokenizer and the names of files");
    return lines;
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

Untested untestedIn(const Report& report, std::optional<CandidateId> only) {
    Untested untested{.unopenedFiles = report.reference ? unopenedFilesOf(*report.reference) : 0,
                      .lacksRows = report.lacksRows};
    const Pattern& notWeights = NameTables::builtIn().notWeights;
    for (const CandidateId candidate : candidatesAmong(report, only)) {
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

std::vector<std::string> describeUntested(const Report& report, std::optional<CandidateId> only) {
    const Untested untested = untestedIn(report, only);
    const std::vector<CandidateId> candidates = candidatesAmong(report, only);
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
    const auto lacksControl = [&](CandidateId candidate) {
        const OutputError& output = *report.candidates[candidate].output;
        return output.divergence && !output.control;
    };
    if (std::ranges::any_of(candidates, lacksControl))
        lines.emplace_back("whether the KL divergence is what the formats should give");
    if (untested.lacksRows)
        lines.emplace_back("the tensors that this report leaves out");
    if (report.lacksSurveys)
        lines.emplace_back(
            "damage to rows and groups of inputs, which the release that made this report did not look for");
    lines.append_range(gapsOfAudits(report, candidates));
    if (report.isImported())
        lines.push_back(concat("all that needs the weights, which a ", originName(report.origin), " does not hold"));
    else if (report.kind() == Report::Kind::ModelAlone || report.isDifference())
        lines.emplace_back("whether the weights are the original's (swapped, scaled or partly zeroed tensors, damaged "
                           "single weights, most dropped tensors): that needs the original as the reference");
    return lines;
}

std::vector<std::string> describeTested(const Report& report, std::optional<CandidateId> only) {
    std::set<AuditCheck::Kind> checks;
    size_t readTensors = 0;
    bool hasRules = false;
    bool wasRun = false;
    for (const CandidateId candidate : candidatesAmong(report, only)) {
        const ModelInfo& model = report.candidates[candidate];
        for (const AuditCheck& check : model.audit ? model.audit->checks : std::span<const AuditCheck>()) {
            if (!check.obstacle)
                checks.insert(check.kind);
        }
        readTensors += report
                           .tensorsWhere([&](TensorId tensor) {
                               const Entry& entry = report.entryOf(tensor, candidate);
                               return entry.basis == Basis::Weights && !entry.isTied();
                           })
                           .size();
        hasRules |= model.overrides->dialect != Dialect::None && model.overrides->dialect != Dialect::StoredTypes;
        wasRun |= model.output->perplexity.has_value();
    }
    std::vector<std::string> lines;
    if (readTensors > 0)
        lines.push_back(concat("the values of ", counted(readTensors, "tensor"),
                               report.reference ? " against the reference's" : ""));
    if (hasRules)
        lines.emplace_back("the quantization config, as its loaders read it");
    for (const AuditCheck::Kind check : checks)
        lines.emplace_back(subjectOf(check));
    if (wasRun)
        lines.emplace_back("the output on a text");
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
