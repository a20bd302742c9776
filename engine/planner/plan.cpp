#include "engine/planner/plan.h"

#include "engine/core/pattern.h"
#include "engine/planner/estimate.h"

#include <cmath>

namespace ql {
namespace {

/// The width counts first, and then the size. A smaller group is preferred to a larger one.
TypeId nearestTo(const PlanSpace& space, const PlanLayer& layer, int bits, double bytes) {
    TypeId nearest = space.unquantized();
    std::tuple least{INT32_MAX, false, 0.0};
    for (size_t type = 0; type < layer.bytes.size(); ++type) {
        const double more = static_cast<double>(layer.bytes[type]) - bytes;
        const std::tuple distance(std::abs(space.types()[type].bits - bits), more < -bytes / 100, std::abs(more));
        if (holds(layer.possible, type) && distance < least) {
            least = distance;
            nearest = static_cast<TypeId>(type);
        }
    }
    return nearest;
}

bool suitsAllLayers(const PlanSpace& space, const PlanType& type) {
    return std::ranges::all_of(space.layers, [&](const PlanLayer& layer) {
        return layer.isOptional || layer.tensors.front().extent.cols % type.rowMultiple == 0;
    });
}

} // namespace

TypeId commonestType(const PlanSpace& space, const Plan& plan, TypeSet types) {
    std::vector<size_t> counts(space.types().size());
    for (const Plan::Choice& choice : plan.choices)
        counts[choice.type] += holds(types, choice.type) && choice.type != space.unquantized() ? 1 : 0;
    const auto most = std::ranges::max_element(counts);
    return *most == 0 ? usualType(space) : static_cast<TypeId>(most - counts.begin());
}

TypeId usualType(const PlanSpace& space) {
    if (space.quantizer == Quantizer::LlamaCpp)
        return typeNamed(space.quantizer, "Q4_K");
    for (const std::string_view name : {"W4G128", "W4G64"}) {
        if (const TypeId type = typeNamed(space.quantizer, name); suitsAllLayers(space, space.types()[type]))
            return type;
    }
    return typeNamed(space.quantizer, "W4G32");
}

TypeSet usualTypes(const PlanSpace& space, const Plan& start) {
    if (!isAutoRound(space.quantizer))
        return only(space.types().size()) - 1;
    // vLLM misreads a layer that differs from the default in its groups alone, and refuses asymmetric widths but 4.
    const PlanType& ofStart = space.types()[commonestType(space, start)];
    const int64_t group = (suitsAllLayers(space, ofStart) ? ofStart : space.types()[usualType(space)]).rounding.group;
    TypeSet types = only(space.unquantized());
    for (TypeId id = 0; id < space.unquantized(); ++id) {
        const PlanType& type = space.types()[id];
        types |=
            type.rounding.group == group && (space.quantizer == Quantizer::AutoRound || type.bits == 4) ? only(id) : 0;
    }
    return types;
}

TypeId nearestPossible(const PlanSpace& space, const PlanLayer& layer, TypeId wanted) {
    if (holds(layer.possible, wanted))
        return wanted;
    const PlanType& type = space.types()[wanted];
    const double bytesPerWeight = type.blockBytes / static_cast<double>(std::max<int64_t>(type.blockWeights, 1));
    return nearestTo(space, layer, type.bits, bytesPerWeight * static_cast<double>(layer.weights));
}

Plan uniformPlan(const PlanSpace& space, TypeId type) {
    Plan plan;
    for (const PlanLayer& layer : space.layers)
        plan.choices.push_back(
            {layer.isOptional ? space.unquantized() : nearestPossible(space, layer, type), layer.isOptional});
    return plan;
}

NamedPlan uniformStart(const PlanSpace& space, TypeId type) {
    return {space.types()[type].name + " for all", uniformPlan(space, type)};
}

Plan planOfCandidate(const PlanSpace& space, const Report& report, CandidateId candidate) {
    Plan plan = uniformPlan(space, space.unquantized());
    const RecordsByName records(report);
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const PlanLayer& layer = space.layers[i];
        const Entry* entry = records.entryOf(layer.tensors.front().job.name, candidate);
        if (entry == nullptr || !entry->storage || !entry->storage->quantized)
            continue;
        const Storage& storage = *entry->storage;
        const auto same = std::ranges::find(space.types(), storage.format, &PlanType::format);
        plan.choices[i].type =
            same != space.types().end()
                ? nearestPossible(space, layer, static_cast<TypeId>(same - space.types().begin()))
                : nearestTo(space, layer, storage.bits, static_cast<double>(storage.bytes * layer.tensors.size()));
    }
    return plan;
}

NamedPlan startOfCandidate(const PlanSpace& space, const Report& report, CandidateId candidate) {
    return {report.candidates[candidate].label, planOfCandidate(space, report, candidate), true};
}

std::vector<NamedPlan> plansOfCandidates(const PlanSpace& space, const Report& report) {
    std::vector<NamedPlan> plans;
    for (const CandidateId candidate : report.reference ? report.candidateIds() : IdRange<CandidateId>(0)) {
        const bool hasTypeOfQuantizer = std::ranges::any_of(report.tensors, [&](const RecordPtr& record) {
            const Storage& storage = *record->candidates[candidate].storage;
            return storage.quantized && std::ranges::contains(space.types(), storage.format, &PlanType::format);
        });
        if (hasTypeOfQuantizer)
            plans.push_back(startOfCandidate(space, report, candidate));
    }
    return plans;
}

size_t setType(const PlanSpace& space, const std::vector<size_t>& layers, TypeId type, Plan& plan) {
    size_t others = 0;
    for (const size_t layer : layers) {
        plan.choices[layer] = {nearestPossible(space, space.layers[layer], type), true};
        others += plan.choices[layer].type != type ? 1 : 0;
    }
    return others;
}

std::vector<size_t> layersMatching(const PlanSpace& space, std::string_view pattern) {
    return Pattern(pattern).select(space.layers.size(),
                                   [&](size_t i) -> std::string_view { return space.layers[i].name; });
}

} // namespace ql
