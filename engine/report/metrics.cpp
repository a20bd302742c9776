#include "engine/report/metrics.h"

#include "engine/core/text.h"
#include "engine/report/harm_summary.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <set>
#include <stdexcept>

namespace ql {
namespace {

using Value = std::optional<double>;
using enum Metric::Scale;
using enum Metric::Worse;
using Measures = Metric::Measures;
using Notation = Metric::Notation;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double perWeight(double sum, const Totals& t) {
    return sum / static_cast<double>(t.sums.count);
}

Value relativeL2(const Totals& t) {
    return t.sums.squaredError == 0 ? 0 : std::sqrt(t.sums.squaredError / t.sums.referenceSquared);
}

double decibels(double signal, double error) {
    return error == 0 ? kInfinity : 10 * std::log10(signal / error);
}

Value snrDb(const Totals& t) {
    return decibels(t.sums.referenceSquared, t.sums.squaredError);
}

Value outputSnrDb(const Totals& t) {
    return t.harm ? Value(decibels(t.harm->outputSquared, t.harm->outputSquaredError)) : std::nullopt;
}

Value cosine(const Totals& t) {
    if (t.sums.squaredError == 0)
        return 1;
    const double norms = std::sqrt(t.sums.referenceSquared * t.sums.candidateSquared);
    return norms == 0 ? 0 : std::clamp(t.sums.dot / norms, -1.0, 1.0);
}

template <size_t kIndex>
Value percentile(const Totals& t) {
    return t.absErrorPercentiles ? Value((*t.absErrorPercentiles)[kIndex]) : std::nullopt;
}

Value endpointRate(const Totals& t) {
    return static_cast<double>(t.endpointCodes) / static_cast<double>(t.codes);
}

Value saturationRate(const Totals& t) {
    return static_cast<double>(t.saturatedCodes) / static_cast<double>(t.codes);
}

Value weightedError(const Totals& t) {
    return t.sums.weightedReferenceSquared > 0 ? Value(t.sums.weightedSquaredError / t.sums.weightedReferenceSquared)
                                               : std::nullopt;
}

Value settingOf(const Totals& t, double value) {
    return t.delta.rank > 0 ? Value(value) : std::nullopt;
}

Value ofDelta(const Totals& t, double value) {
    return t.delta.count > 0 ? Value(value) : std::nullopt;
}

Value retained(const Totals& t) {
    return t.sums.count > 0 && t.delta.squared != 0 ? Value(t.delta.dot / t.delta.squared) : std::nullopt;
}

uint64_t countOf(const Entry& entry, std::vector<int> Storage::* codes) {
    if (!entry.storage || ((*entry.storage).*codes).empty())
        return entry.codeCounts.front() + entry.codeCounts.back();
    uint64_t count = 0;
    for (const int code : (*entry.storage).*codes)
        count += static_cast<size_t>(code) < entry.codeCounts.size() ? entry.codeCounts[static_cast<size_t>(code)] : 0;
    return count;
}

constexpr auto kMetrics = std::to_array<Metric>({
    {"snr_db",
     "SNR",
     "dB",
     "Signal-to-noise ratio: 10 log10 of the reference's energy over the error's. One more bit adds about 6 dB.",
     Measures::Error,
     Linear,
     WhenLower,
     snrDb,
     {Notation::Decibels}},
    {"harm",
     "Harm",
     "estimated KL",
     kAboutHarm,
     Measures::Error,
     Log,
     WhenHigher,
     [](const Totals& t) { return t.harm ? Value(t.harm->divergence) : std::nullopt; },
     {.needsHarm = true}},
    {"output_snr_db",
     "Output SNR",
     "dB",
     "The SNR of the layer's output, with both versions of the tensor given the reference's inputs. It is measured "
     "with harm.",
     Measures::Error,
     Linear,
     WhenLower,
     outputSnrDb,
     {.notation = Notation::Decibels, .needsHarm = true}},
    {"relative_l2", "Relative L2", "",
     "The size of the error relative to the size of the reference: sqrt(sum e² / sum r²).", Measures::Error, Log,
     WhenHigher, relativeL2},
    {"weighted_relative_squared_error",
     "Weighted error",
     "",
     "The error's energy over the reference's, with each input weighted by its mean squared activation. It needs an "
     "importance matrix.",
     Measures::Error,
     Log,
     WhenHigher,
     weightedError,
     {.needsImportance = true}},
    {"cosine_similarity",
     "Cosine similarity",
     "",
     "The cosine of the angle between the two tensors. 1 is the same direction, whatever the scale.",
     Measures::Error,
     Linear,
     WhenLower,
     cosine,
     {Notation::NearOne}},
    {"rmse", "RMS error", "", "The root of the mean squared error.", Measures::Error, Log, WhenHigher,
     [](const Totals& t) -> Value { return std::sqrt(perWeight(t.sums.squaredError, t)); }},
    {"mae", "Mean |error|", "", "The mean absolute error.", Measures::Error, Log, WhenHigher,
     [](const Totals& t) -> Value { return perWeight(t.sums.absError, t); }},
    {"max_abs_error", "Max |error|", "", "The error of the worst single weight.", Measures::Error, Log, WhenHigher,
     [](const Totals& t) -> Value { return t.sums.maxAbsError; }},
    {"mean_signed_error", "Mean error", "", "Bias: the mean of candidate minus reference.", Measures::Error, Signed,
     WhenHigher, [](const Totals& t) -> Value { return perWeight(t.sums.signedError, t); }},
    {"abs_error_p50_sampled", "Median |error|", "",
     "Half of the sampled weights have a smaller error. A group shows its worst tensor.", Measures::Error, Log,
     WhenHigher, percentile<0>},
    {"abs_error_p95_sampled", "p95 |error|", "",
     "95% of the sampled weights have a smaller error. A group shows its worst tensor.", Measures::Error, Log,
     WhenHigher, percentile<1>},
    {"abs_error_p99_sampled", "p99 |error|", "",
     "99% of the sampled weights have a smaller error. A group shows its worst tensor.", Measures::Error, Log,
     WhenHigher, percentile<2>},
    {"abs_error_p999_sampled", "p99.9 |error|", "",
     "99.9% of the sampled weights have a smaller error. A group shows its worst tensor.", Measures::Error, Log,
     WhenHigher, percentile<3>},
    {"storage_endpoint_rate", "Endpoint rate", "",
     "The share of codes that are the lowest or highest that the storage can hold.", Measures::Codes, Linear,
     WhenHigher, endpointRate},
    {"saturation_rate", "Saturation rate", "", "The share of codes at the limits of the range that the quantizer uses.",
     Measures::Codes, Linear, WhenHigher, saturationRate},
    {"bits_per_weight",
     "Bits per weight",
     "",
     "Stored bits over weights, with scales, zero points and indices.",
     Measures::Size,
     Linear,
     WhenHigher,
     [](const Totals& t) -> Value {
         return 8 * static_cast<double>(t.storedBytes) / static_cast<double>(t.storedWeights);
     },
     {Notation::Bits, "Bits"}},
    {"stored_bytes",
     "Stored size",
     "bytes",
     "Bytes on disk, with scales, zero points and indices.",
     Measures::Size,
     Log,
     WhenHigher,
     [](const Totals& t) -> Value { return static_cast<double>(t.storedBytes); },
     {.notation = Notation::Bytes, .listTitle = "Largest tensors"}},
    {"delta_retained",
     "Delta retained",
     "",
     "How much of the adapter's change the candidate has: 1 is all, 0 none and 2 twice. It needs an adapter.",
     Measures::Adapter,
     Linear,
     WhenFarFromOne,
     retained,
     {.shortTitle = "Kept", .listTitle = "Delta retained, furthest from 1"}},
    {"delta_mean_abs",
     "Mean |delta|",
     "",
     "The mean size of the adapter's change to a weight.",
     Measures::Adapter,
     Log,
     WhenHigher,
     [](const Totals& t) { return ofDelta(t, t.delta.absolute / static_cast<double>(t.delta.count)); },
     {.shortTitle = "|delta|"}},
    {"delta_max_abs",
     "Max |delta|",
     "",
     "The adapter's largest change to a weight.",
     Measures::Adapter,
     Log,
     WhenHigher,
     [](const Totals& t) { return ofDelta(t, t.delta.peak); },
     {.shortTitle = "|delta|"}},
    {"lora_rank", "LoRA rank", "", "The rank of the adapter's change.", Measures::Adapter, Linear, WhenHigher,
     [](const Totals& t) { return settingOf(t, static_cast<double>(t.delta.rank)); }},
    {"lora_alpha", "LoRA alpha", "", "The adapter's alpha for this module.", Measures::Adapter, Linear, WhenHigher,
     [](const Totals& t) { return settingOf(t, t.delta.alpha); }},
    {"lora_scale", "LoRA scale", "", "Alpha over the rank, or over its root for rsLoRA.", Measures::Adapter, Linear,
     WhenHigher, [](const Totals& t) { return settingOf(t, t.delta.scale); }},
    {"sum_abs_error",
     "Sum |error|",
     "",
     "The sum of absolute errors. It adds up across tensors.",
     Measures::Error,
     Log,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.absError; },
     {.isRawSum = true}},
    {"sum_squared_error",
     "Error energy",
     "",
     "The sum of squared errors. It adds up across tensors.",
     Measures::Error,
     Log,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.squaredError; },
     {.isRawSum = true}},
    {"sum_signed_error",
     "Sum of errors",
     "",
     "The sum of candidate minus reference.",
     Measures::Error,
     Signed,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.signedError; },
     {.isRawSum = true}},
    {"reference_sum_squared",
     "Reference energy",
     "",
     "The sum of the reference's squared finite weights.",
     Measures::Energy,
     Log,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.referenceSquared; },
     {.isRawSum = true}},
    {"candidate_sum_squared",
     "Candidate energy",
     "",
     "The sum of the candidate's squared weights.",
     Measures::Energy,
     Log,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.nonFiniteErrors > 0 ? std::nan("") : t.sums.candidateSquared; },
     {.isRawSum = true}},
    {"dot_product",
     "Dot product",
     "",
     "The sum of reference times candidate.",
     Measures::Energy,
     Linear,
     WhenHigher,
     [](const Totals& t) -> Value { return t.sums.nonFiniteErrors > 0 ? std::nan("") : t.sums.dot; },
     {.isRawSum = true}},
});

} // namespace

void Totals::add(const Entry& entry, bool withCodes) {
    stated = ++tensors == 1 ? &entry.stated : nullptr;
    if (entry.delta)
        delta.merge(*entry.delta);
    if (entry.sums)
        sums.merge(*entry.sums);
    if (entry.harm)
        (harm ? *harm : harm.emplace()).merge(*entry.harm);
    if (entry.absErrorPercentiles) {
        Percentiles worst = absErrorPercentiles.value_or(Percentiles{});
        for (size_t i = 0; i < worst.size(); ++i)
            worst[i] = std::max(worst[i], (*entry.absErrorPercentiles)[i]);
        absErrorPercentiles = worst;
    }
    if (entry.storage && entry.storage->weights > 0) {
        storedBytes += entry.storage->bytes;
        storedWeights += entry.storage->weights;
        quantizedWeights += entry.storage->quantized ? entry.storage->weights : 0;
    }
    if (withCodes && !entry.codeCounts.empty()) {
        codes += std::accumulate(entry.codeCounts.begin(), entry.codeCounts.end(), uint64_t{0});
        endpointCodes += countOf(entry, &Storage::endpointCodes);
        saturatedCodes += countOf(entry, &Storage::saturatedCodes);
    }
}

std::optional<double> Metric::of(const Totals& totals) const {
    if (totals.stated != nullptr) {
        for (const auto& [own, value] : *totals.stated) {
            if (own == id)
                return value;
        }
    }
    const bool hasData = measures == Measures::Codes  ? totals.codes > 0
                         : measures == Measures::Size ? totals.storedWeights > 0 && totals.storedBytes > 0
                                                      : measures == Measures::Adapter || totals.sums.count > 0;
    if (!hasData || (display.needsHarm && !totals.harm))
        return std::nullopt;
    return measures == Measures::Error && totals.sums.nonFiniteErrors > 0 ? std::nan("") : formula(totals);
}

double Metric::badness(double value) const {
    if (std::isnan(value))
        return kInfinity;
    if (worse == WhenFarFromOne)
        return std::abs(value - 1);
    return scale == Signed ? std::abs(value) : worse == WhenHigher ? value : -value;
}

std::string Metric::titleWithUnit() const {
    return unit.empty() ? std::string(title) : concat(title, " (", unit, ")");
}

std::string Metric::text(double value) const {
    if (std::isnan(value))
        return "NaN";
    switch (display.notation) {
    case Notation::Decibels: return value == kInfinity ? "exact" : fixedNumber(value, 2) + " dB";
    case Notation::Bytes: // an import may state anything
        return value >= 0 && value < 1e18 ? humanBytes(static_cast<uint64_t>(value)) : shortNumber(value);
    case Notation::Bits: return fixedNumber(value, 2);
    case Notation::NearOne: return fixedNumber(value, 6);
    default: return shortNumber(value);
    }
}

std::span<const Metric> allMetrics() {
    return kMetrics;
}

const Metric* findMetric(std::string_view id) {
    const auto* found = std::ranges::find(kMetrics, id, &Metric::id);
    return found == kMetrics.end() ? nullptr : found;
}

bool offers(const Report& report, const Metric& metric) {
    if (report.reference || metric.measures == Measures::Size)
        return true;
    return std::ranges::any_of(report.tensors, [&](const RecordPtr& record) {
        const Entry& entry = record->candidates.front();
        return metric.measures == Measures::Codes
                   ? !entry.codeCounts.empty()
                   : metric.measures == Measures::Adapter && entry.delta && metric.worse != WhenFarFromOne;
    });
}

std::vector<const Metric*> metricsWithData(const Report& report, std::span<const CandidateId> candidates) {
    Totals all;
    std::set<std::string_view> stated;
    bool hasRank = false; // the total has none where the tensors' ranks differ
    for (const CandidateId candidate : candidates) {
        for (const TensorId tensor : report.tensorIds()) {
            const Entry& entry = report.entryOf(tensor, candidate);
            all.add(entry, all.codes == 0);
            hasRank |= entry.delta->rank > 0;
            stated.insert_range(entry.stated | std::views::keys);
        }
    }
    all.delta.rank = hasRank ? 1 : 0;
    all.sums.nonFiniteErrors = 0; // they would give every metric of error a value, NaN

    const bool areErrorsComing = report.reference && !report.isComplete();
    std::vector<const Metric*> offered;
    for (const Metric& own : kMetrics) {
        const bool isComing = areErrorsComing && own.measures == Measures::Error && !own.display.needsHarm &&
                              (!own.display.needsImportance || !report.importanceFile.empty());
        if (!own.display.isRawSum && (isComing || stated.contains(own.id) || own.of(all)))
            offered.push_back(&own);
    }
    return offered;
}

std::optional<double> weightedSnrDb(const Totals& totals) {
    const Value error = metric("weighted_relative_squared_error").of(totals);
    return error ? Value(-10 * std::log10(*error)) : std::nullopt;
}

const Metric& usualMetricAlone(const Report& report) {
    return metric(report.kind() == Report::Kind::AdapterAlone ? "delta_mean_abs" : "bits_per_weight");
}

const Metric& metric(std::string_view id) {
    const Metric* found = findMetric(id);
    if (found == nullptr)
        throw std::logic_error(concat("no metric is called ", id));
    return *found;
}

} // namespace ql
