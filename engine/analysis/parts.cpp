#include "engine/analysis/parts.h"

#include "engine/analysis/comparison.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/pairing/folds.h"

#include <QCryptographicHash>

#include <unordered_map>

namespace ql {
namespace {

/// Reading every byte would cost each part the whole model.
std::string samplesOf(const SourceFile& source) {
    constexpr uint64_t kSamples = 64;
    constexpr uint64_t kSampleBytes = 1024;
    const uint64_t size = source.stamp.size;
    std::string bytes(std::min(size, kSamples * kSampleBytes), '\0');
    for (uint64_t done = 0; done < bytes.size(); done += kSampleBytes) {
        const std::span piece = std::span(bytes).subspan(done, std::min(kSampleBytes, bytes.size() - done));
        SystemFile(source.path, source.name)
            .read(done + (size - bytes.size()) / (kSamples - 1) * (done / kSampleBytes), std::as_writable_bytes(piece));
    }
    return concat(size, " ",
                  QCryptographicHash::hash(QByteArrayView(bytes), QCryptographicHash::Sha256).toHex().toStdString());
}

std::string fingerprintOf(const Comparison& comparison, bool exact) {
    const std::vector<SourceFile> files = comparison.files();
    std::vector<std::string> samples(files.size());
    parallelFor(files.size(), [&](size_t i) { samples[i] = samplesOf(files[i]); });
    QCryptographicHash hash(QCryptographicHash::Sha256);
    hash.addData(QByteArrayView(concat(QUANTLOUPE_VERSION, exact ? " exact " : " ", join(samples, " "))));
    const auto addText = [&](const std::string& text) { hash.addData({text.c_str(), std::ssize(text) + 1}); };
    addText(comparison.extras().only ? comparison.extras().only->source() : "");
    for (const Job& job : comparison.jobs())
        addText(job.name);
    return hash.result().toHex().toStdString();
}

} // namespace

void keepShare(std::span<const Job> jobs, Share share, std::vector<bool>& isSelected) {
    // Each job goes with the first that shares such a fold, which then carries its bytes too.
    std::vector<TensorId> leaders(jobs.size());
    std::vector<double> bytes(jobs.size());
    std::unordered_map<const Fold*, TensorId> leaderOfFold;
    double total = 0;
    for (const TensorId tensor : IdRange<TensorId>(jobs.size())) {
        leaders[tensor] = tensor;
        if (!isSelected[tensor])
            continue;
        for (const Operand& candidate : jobs[tensor].candidates) {
            for (const Fold* fold : {candidate.folding.ofInputs.get(), candidate.folding.ofOutputs.get()}) {
                if (fold != nullptr && fold->source == Fold::Source::Rows)
                    leaders[tensor] = leaderOfFold.try_emplace(fold, leaders[tensor]).first->second;
            }
        }
        const auto own = static_cast<double>(jobs[tensor].bytesToRead() + 1);
        bytes[leaders[tensor]] += own;
        total += own;
    }
    std::vector<bool> isOurs(jobs.size());

    double before = 0;
    for (const TensorId tensor : IdRange<TensorId>(jobs.size())) {
        isOurs[tensor] = static_cast<int>((before + bytes[tensor] / 2) / total * share.count) == share.number - 1;
        before += bytes[tensor];
        isSelected[tensor] = isSelected[tensor] && isOurs[leaders[tensor]];
    }
}

void markAsPart(Report& outline, const Comparison& comparison, bool exact) {
    const auto [number, count] = comparison.extras().share.value();
    outline.part = {number, count, fingerprintOf(comparison, exact), outline.tensors.size(), {}};
    // The first part brings the resolved rules for all.
    const auto forgetRules = [](ModelInfo& model) { model.overrides = std::make_shared<Overrides>(); };
    if (number > 1) {
        forgetRules(outline.reference.value());
        std::ranges::for_each(outline.candidates, forgetRules);
    }
}

} // namespace ql
