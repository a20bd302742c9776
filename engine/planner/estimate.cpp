#include "engine/planner/estimate.h"

#include <bit>
#include <cmath>
#include <ranges>

namespace ql {
namespace {

/// The two kinds of auto-round have formats of the same name.
bool suits(const PlanSpace& space, const ModelInfo& candidate) {
    return !isAutoRound(space.quantizer) ||
           candidate.overrides->defaults.symmetric.value_or(true) == (space.quantizer == Quantizer::AutoRound);
}

} // namespace

RecordsByName::RecordsByName(const Report& report) {
    for (const RecordPtr& record : report.tensors)
        m_records.emplace(record->name, record.get());
}

const Entry* RecordsByName::entryOf(std::string_view name, CandidateId candidate) const {
    const auto [first, end] = m_records.equal_range(name);
    const auto found = std::find_if(
        first, end, [&](const auto& item) { return item.second->candidates[candidate].status != Status::Absent; });
    return found == end ? nullptr : &found->second->candidates[candidate];
}

Measurements::Measurements(const PlanSpace& space, const Report& report) {
    const RecordsByName records(report);
    for (const CandidateId candidate : report.candidateIds()) {
        for (size_t layer = 0; layer < space.layers.size() && suits(space, report.candidates[candidate]); ++layer) {
            std::map<std::string_view, std::pair<size_t, double>> ofFormat;
            for (const PlanLayer::Tensor& tensor : space.layers[layer].tensors) {
                const Entry* entry = records.entryOf(tensor.job.name, candidate);
                if (entry != nullptr && entry->sums && entry->storage && entry->sums->nonFiniteErrors == 0) {
                    ++ofFormat[entry->storage->format].first;
                    ofFormat[entry->storage->format].second += entry->sums->squaredError;
                }
            }
            for (const auto& [format, total] : ofFormat) {
                const auto type = std::ranges::find(space.types(), format, &PlanType::format);
                if (type != space.types().end() && total.first == space.layers[layer].tensors.size())
                    m_errors.try_emplace({layer, static_cast<TypeId>(type - space.types().begin())}, total.second);
            }
        }
    }
}

std::optional<double> Measurements::of(size_t layer, TypeId type) const {
    const auto found = m_errors.find({layer, type});
    return found == m_errors.end() ? std::nullopt : std::optional(found->second);
}

double Estimate::snrDb() const {
    return squaredError > 0 ? 10 * std::log10(signal / squaredError) : HUGE_VAL;
}

Estimate estimateLayer(const PlanSpace& space, size_t layer, TypeId type, const Measurements& measured) {
    const PlanLayer& own = space.layers[layer];
    const std::optional<double> error = measured.of(layer, type);
    return {own.bytes[type], own.squaredWeights, error.value_or(own.squaredErrors[type]), own.damage[type],
            error ? 1U : 0U};
}

Estimate estimatePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured) {
    Estimate total{.bytes = space.fixedBytes};
    for (size_t layer = 0; layer < space.layers.size(); ++layer) {
        const Estimate own = estimateLayer(space, layer, plan.choices[layer].type, measured);
        total.bytes += own.bytes;
        total.signal += own.signal;
        total.squaredError += own.squaredError;
        total.damage += own.damage;
        total.measuredLayers += own.measuredLayers;
    }
    return total;
}

Estimate estimatePlan(const PlanSpace& space, const NamedPlan& named) {
    Estimate total = estimatePlan(space, named.plan);
    for (const auto& [layer, choice] : std::views::zip(space.layers, named.plan.choices)) {
        if (named.isMadeElsewhere && !layer.damageWithoutAddition.empty())
            total.damage += layer.damageWithoutAddition[choice.type] - layer.damage[choice.type];
    }
    return total;
}

double bitsPerWeight(const PlanSpace& space, uint64_t bytes) {
    return 8 * static_cast<double>(bytes - std::min(bytes, space.headerBytes)) / static_cast<double>(space.weights);
}

std::vector<bool> splitGroups(const PlanSpace& space, const Plan& plan) {
    std::vector<TypeSet> typesOfGroup(space.layers.size());
    for (size_t layer = 0; layer < space.layers.size(); ++layer)
        typesOfGroup[space.layers[layer].fusedGroup] |= only(plan.choices[layer].type);
    std::vector<bool> isSplit;
    for (const PlanLayer& layer : space.layers)
        isSplit.push_back(!std::has_single_bit(typesOfGroup[layer.fusedGroup]));
    return isSplit;
}

} // namespace ql
