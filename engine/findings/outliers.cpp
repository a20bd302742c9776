// outlier-weight, outlier-tensor, outlier-expert, router-bias, and the notes on what only looks like damage.

#include "engine/findings/inspection.h"
#include "engine/report/metrics.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

constexpr size_t kLeastPeers = 4;

double errorOf(const Entry& entry) {
    static const Metric& relativeL2 = metric("relative_l2");
    const double error = relativeL2.of(entry).value_or(0);
    return std::isfinite(error) ? error : 0;
}

double medianOf(const TensorIds& tensors, const std::function<double(TensorId)>& valueOf) {
    std::vector<double> values;
    std::ranges::transform(tensors, std::back_inserter(values), valueOf);
    const auto median = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, median);
    return *median;
}

void findWildWeights(Inspection& model) {
    Cases cases = model.diagnosed(Symptom::WildWeight);
    if (cases.empty())
        return;
    largestFirst(cases, &Diagnosis::amount);
    largestFirst(cases, &Diagnosis::excess);
    const auto& [tensor, diagnosis] = cases.front();
    const WeightError weight = diagnosis->weight.value_or(WeightError());
    const TensorIds tensors = tensorsOf(cases);
    const std::string others = tensors.size() > 1 ? concat(" There are such weights in ",
                                                           model.named({tensors.begin() + 1, tensors.end()}), " too.")
                                                  : "";
    model
        .add(FindingCode::OutlierWeight,
             diagnosis->excess >= Diagnosis::kBeyondDoubt ? Severity::Error : Severity::Warning, tensors,
             concat("Weight [", weight.row, ", ", weight.col, "] of ", model.record(tensor).name, " is ",
                    shortNumber(weight.candidate), " and should be ", shortNumber(weight.reference),
                    model.entry(tensor).storage->quantized
                        ? concat(", which is ", fixedNumber(diagnosis->amount, 0), " steps off")
                        : ""),
             "The bulk of the tensor is sound, and the cause is unknown. Export the model again, and see whether it "
             "recurs." +
                 others)
        .weight = weight;
}

/// Large weights are no fault, but a tensor that suffers from them far more than its kind deserves other settings.
void findCoarseScales(Inspection& model) {
    constexpr double kOneBit = 2;
    constexpr double kHalfLost = 0.5;
    Cases cases = model.diagnosed(Cause::CoarseScales);
    if (cases.empty())
        return;
    const auto kindOf = [&](TensorId tensor) {
        const NameParts& place = model.record(tensor).place;
        return std::tie(place.stack, place.kind, model.entry(tensor).storage->format);
    };
    std::map<decltype(kindOf({})), double> usualOfKind;
    for (const TensorIds& peers :
         groupedBy(model.where([](const TensorRecord&, const Entry& entry) { return errorOf(entry) > 0; }), kindOf)) {
        if (peers.size() >= kLeastPeers)
            usualOfKind.emplace(kindOf(peers.front()),
                                medianOf(peers, [&](TensorId tensor) { return errorOf(model.entry(tensor)); }));
    }
    std::erase_if(cases, [&](const Case& own) {
        const auto usual = usualOfKind.find(kindOf(own.tensor));
        return own.diagnosis->error < kHalfLost &&
               (usual == usualOfKind.end() || own.diagnosis->error < kOneBit * usual->second);
    });
    if (cases.empty())
        return;
    largestFirst(cases, &Diagnosis::error);
    const auto& [tensor, diagnosis] = cases.front();
    model.add(FindingCode::OutlierTensor, Severity::Warning, tensorsOf(cases),
              concat(model.record(tensor).name, " has a relative L2 error of ", shortNumber(diagnosis->error),
                     ", where ", model.entry(tensor).storage->format, " usually gives ",
                     shortNumber(diagnosis->expectedError, 2), andMore(cases.size(), "more tensor")),
              "A few large weights stretch its scales: plain rounding of these values gives about as much. Give it "
              "smaller groups or more bits.");
}

/// The experts of one layer are quantized alike, so that their gains agree far more closely than a format alone says.
void findOutlierExperts(Inspection& model) {
    const TensorIds experts = model.where([](const TensorRecord& record, const Entry& entry) {
        return record.place.expert && entry.storage->quantized && entry.diagnoses.empty() &&
               entry.basis == Basis::Weights && errorOf(entry) > 0;
    });
    const auto layerOf = [&](TensorId tensor) {
        const NameParts& place = model.record(tensor).place;
        return std::tie(place.block, place.stack, place.kind, model.entry(tensor).storage->format);
    };
    const auto gainOf = [&](TensorId tensor) {
        const Sums sums = model.entry(tensor).sums.value_or(Sums());
        return sums.referenceSquared > 0 && std::isfinite(sums.dot / sums.referenceSquared)
                   ? sums.dot / sums.referenceSquared
                   : 1;
    };
    TensorIds outliers;
    double gainOfPeers = 1;
    for (const TensorIds& peers : groupedBy(experts, layerOf)) {
        if (peers.size() < kLeastPeers)
            continue;
        const double gain = medianOf(peers, gainOf);
        const double error = medianOf(peers, [&](TensorId tensor) { return errorOf(model.entry(tensor)); });
        const double chance = error / std::sqrt(static_cast<double>(model.record(peers.front()).elements()));
        for (const TensorId tensor : peers) {
            if (std::abs(gainOf(tensor) - gain) <= error / 2 + error * error + 5 * chance)
                continue;
            gainOfPeers = outliers.empty() ? gain : gainOfPeers;
            outliers.push_back(tensor);
        }
    }
    if (!outliers.empty())
        model.add(FindingCode::OutlierExpert, Severity::Warning, outliers,
                  concat(model.record(outliers.front()).name, " has a gain of ",
                         fixedNumber(gainOf(outliers.front()), 3), ", and the other experts of its layer have ",
                         fixedNumber(gainOfPeers, 3), andMore(outliers.size(), "more expert")),
                  "The cause is unknown. Check its scales, and whether the calibration reached it.");
}

void findRouterBiases(Inspection& model) {
    Cases cases = model.diagnosed(Symptom::LostSpread);
    if (cases.empty())
        return;
    largestFirst(cases, &Diagnosis::amount);
    const auto& [tensor, diagnosis] = cases.front();
    model.add(
        FindingCode::RouterBias, Severity::Warning, tensorsOf(cases),
        concat("In ", model.entry(tensor).storage->format, ", ", model.record(tensor).name, " is off by ",
               percent(diagnosis->amount), " of its spread, though by only ", percent(diagnosis->error), " of its size",
               andMore(cases.size(), "more tensor")),
        "Only the differences between its values choose the experts, so others will be chosen. Keep it in float32.");
}

void addNotes(Inspection& model) {
    if (const Cases cases = model.diagnosed(Cause::UnknownFold); !cases.empty()) {
        const auto& [tensor, diagnosis] = cases.front();
        model.add(FindingCode::UnknownFold, Severity::Info, tensorsOf(cases),
                  concat(model.record(tensor).name, " has a factor on each line that ",
                         diagnosis->other.empty() ? "another tensor" : diagnosis->other, " makes up for",
                         andMore(cases.size(), "more tensor")),
                  "That is how AWQ and SmoothQuant fold scales, but these names are not in the tables. So the fold is "
                  "not undone in their figures, which overstate the error, and it was not tested that every layer that "
                  "needs the factors has them.");
    }
    if (const Cases cases = model.diagnosed(Cause::DeadInputs); !cases.empty()) {
        const auto& [tensor, diagnosis] = cases.front();
        model.add(FindingCode::DeadInputs, Severity::Info, tensorsOf(cases),
                  concat(model.record(tensor).name, " is all zeros in ",
                         counted(static_cast<size_t>(diagnosis->region.count), "input"),
                         andMore(cases.size(), "more tensor")),
                  "GPTQ zeroes inputs that were 0 throughout its calibration, which does no harm if they always are. "
                  "The weights cannot show whether they were.");
    }
    if (const Cases cases = model.diagnosed(Cause::NearZero); !cases.empty()) {
        const TensorIds tensors = tensorsOf(cases);
        model.add(FindingCode::NearZeroReference, Severity::Info, tensors,
                  concat("The reference is near zero in ", model.named(tensors), " (RMS ",
                         shortNumber(cases.front().diagnosis->amount, 2), ")"),
                  "Scales in half precision cannot hold such weights, so their relative error is large, and harmless. "
                  "Exporting again changes nothing.");
    }
}

} // namespace

void findOutliers(Inspection& model) {
    if (!model.hasOriginal())
        return;
    findWildWeights(model);
    findCoarseScales(model);
    findOutlierExperts(model);
    findRouterBiases(model);
    addNotes(model);
}

} // namespace ql
