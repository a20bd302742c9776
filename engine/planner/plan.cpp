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

} // namespace

TypeId usualType(Quantizer quantizer) {
    return typeNamed(quantizer, quantizer == Quantizer::LlamaCpp ? "Q4_K" : "W4G128");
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
