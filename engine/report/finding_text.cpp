#include "engine/report/finding_text.h"

#include "engine/core/text.h"
#include "engine/report/coverage.h"

#include <utility>

namespace ql {

std::string_view findingTitle(FindingCode code) {
    using enum FindingCode;
    switch (code) {
    case DamagedFile: return "Damaged file";
    case NonFinite: return "NaN or infinity in the weights";
    case MissingCompanion: return "Missing scales or zero points";
    case ConfigMismatch: return "Config contradicts the tensors";
    case ZeroPointConvention: return "Zero points off by one";
    case UnexplainedError: return "Damaged weights";
    case WrongReference: return "Not made from this reference";
    case MissingTensor: return "Missing tensors";
    case FusedGroupConflict: return "Fused layers differ";
    case OutlierTensor: return "Large weights stretch the scales";
    case OutlierWeight: return "A weight is far off";
    case AlreadyQuantized: return "The source was already quantized";
    case LoraNotApplied: return "Adapter not merged as it should be";
    case DeadRule: return "A rule matches nothing";
    case ShadowedRule: return "A rule is shadowed";
    case TypeFallback: return "Fallback to other types";
    case ZeroTensor: return "Tensors of zeros";
    case ZeroScale: return "Scales of zero";
    case EmptyAdapter: return "The adapter changes nothing";
    case RouterBias: return "Router bias rounded too coarsely";
    case OutlierExpert: return "An expert stands out";
    case UnknownFold: return "Scales folded between layers";
    case DeadInputs: return "Inputs zeroed by calibration";
    case NearZeroReference: return "The reference is near zero";
    case NonFiniteOutput: return "NaN or infinity in the output";
    case Float16Overflow: return "Overflow in float16";
    case ExcessKl: return "More divergence than its types explain";
    case KlLimit: return "Over the KL limit";
    case SizeMismatch: return "Sizes contradict the tensors";
    case InvalidSetting: return "Invalid setting";
    case TiedHeadDiffers: return "The tied head differs";
    case ChangedSetting: return "A setting has changed";
    case InvalidTokenizer: return "Faulty tokenizer";
    case ChangedTokenizer: return "The tokenizer has changed";
    case StopToken: return "Other stop tokens";
    case ChatTemplate: return "The chat template has changed";
    case StaleIndex: return "The index does not fit the files";
    case StaleSplit: return "Split keys do not fit the files";
    case StoredTwice: return "Stored twice";
    case LeftoverFile: return "A file was left behind";
    case WrongPrefix: return "Tensors under a wrong prefix";
    case DroppedDimension: return "A dimension was dropped";
    case MisnamedType: return "Named for another type";
    case FailedRun: return "The run failed";
    case ServerMismatch: return "A server will not load it";
    }
    std::unreachable();
}

std::string severityText(const Finding& finding) {
    const Severity severity = finding.waived.value_or(finding.severity);
    return concat(finding.waived ? "waived " : "", severity == Severity::Info ? "note" : severityName(severity));
}

std::string countOf(std::span<const Finding> findings) {
    std::vector<std::string> parts;
    for (const auto& [severity, noun] :
         {std::pair{Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Info, "note"}}) {
        const auto isCounted = [&](const Finding& finding) { return finding.severity == severity && !finding.waived; };
        if (const auto count = std::ranges::count_if(findings, isCounted); count > 0)
            parts.push_back(counted(static_cast<size_t>(count), noun));
    }
    if (const auto waived =
            std::ranges::count_if(findings, [](const Finding& finding) { return finding.waived.has_value(); }))
        parts.push_back(concat(waived, " waived"));
    return join(parts, ", ");
}

std::string countFindings(const Report& report) {
    if (!report.findings.empty())
        return countOf(report.findings);
    const Untested untested = untestedIn(report);
    if (untested.hasWeights())
        return "No verdict: some weights were not tested";
    return untested.unscoredModels > 0 ? "No verdict: output error was not measured" : "No findings";
}

std::string headingOf(const Report& report, const Finding& finding) {
    const std::string severity = finding.waived ? severityText(finding) : std::string(severityName(finding.severity));
    return concat(severity, ": ", codeName(finding.code), " in ", report.modelOf(finding).label);
}

bool hasFaults(const Report& report) {
    return !report.findings.empty() && report.findings.front().severity != Severity::Info;
}

const Finding* gravestFinding(const Report& report, CandidateId candidate) {
    const auto first = std::ranges::find(report.findings, candidate, &Finding::candidate); // they are sorted
    return first == report.findings.end() ? nullptr : &*first;
}

} // namespace ql
