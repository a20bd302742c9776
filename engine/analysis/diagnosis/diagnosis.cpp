#include "engine/analysis/diagnosis/diagnosis.h"

#include "engine/analysis/diagnosis/alone.h"

namespace ql {
namespace {

void add(Entry& entry, const std::optional<Diagnosis>& diagnosis) {
    if (diagnosis)
        entry.diagnoses.push_back(*diagnosis);
}

/// It could be read a moment ago. Without its diagnosis it would pass for sound.
void attempt(const Operand& operand, Entry& entry, const std::function<void()>& examine) {
    // An entry that was joined in from a saved report has no weights here.
    if (operand.weight == nullptr || entry.basis != Basis::Weights || isFailure(entry.status))
        return;
    try {
        examine();
    } catch (const Error& error) {
        entry.fail(error.problem());
        entry.sums.reset();
    }
}

void diagnoseCandidate(const Setting& setting, CandidateId candidate, Evidence& evidence, TensorRecord& record) {
    const Job& job = setting.job();
    const Operand& operand = job.candidates[candidate];
    Entry& entry = record.candidates[candidate];
    add(entry, findBadScale(operand, setting.stop));
    add(entry, findUnsharedScale(operand, setting.stop));
    if (!evidence.survey || !setting.comparison.hasOriginal()) {
        if (evidence.isAllZero || (evidence.survey && evidence.survey->total.isZeroed()))
            add(entry, Diagnosis{Symptom::AllZero});
        else
            add(entry, examineAlone(operand, record, setting.stop));
        return;
    }
    if (evidence.survey->total.relativeError() > 1 && holdsBareCodes(operand, record, setting.stop))
        add(entry, Diagnosis{Symptom::BareCodes});
    else if (evidence.survey->total.error > 0)
        std::ranges::move(examine(setting, candidate, entry, std::move(*evidence.survey)),
                          std::back_inserter(entry.diagnoses));
}

} // namespace

void diagnose(const Setting& setting, std::span<Evidence> evidence, TensorRecord& record) {
    const Job& job = setting.job();
    attempt(job.reference, record.reference, [&] {
        add(record.reference, findBadScale(job.reference, setting.stop));
        add(record.reference, findUnsharedScale(job.reference, setting.stop));
        add(record.reference, examineAlone(job.reference, record, setting.stop));
    });
    for (const CandidateId candidate : IdRange<CandidateId>(job.candidates.size())) {
        attempt(job.candidates[candidate], record.candidates[candidate],
                [&] { diagnoseCandidate(setting, candidate, evidence[candidate], record); });
    }
}

} // namespace ql
