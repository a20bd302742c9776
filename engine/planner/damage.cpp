#include "engine/planner/damage.h"

#include "engine/core/name_parts.h"
#include "engine/core/text.h"
#include "engine/matrix/patch.h"
#include "engine/planner/sensitivity.h"

#include <cmath>

namespace ql {
namespace {

/// The experts of one kind in one block.
using Bank = std::tuple<std::string, std::optional<int>, std::string>;

Bank bankOf(const RoundedTensor& rounded) {
    const NameParts place = splitName(rounded.tensor->job.name);
    return {place.stack, place.block, place.kind};
}

std::string whyUnusable(const RoundedTensor& rounded) {
    if (rounded.failure)
        return concat("cannot be read (", rounded.failure->text(), ")");
    const Energy& weights = rounded.errors.back();
    return std::isfinite(weights.squared + weights.weighted) ? "" : "holds NaN or infinity";
}

/// Of an error that is weighted by curvature.
double harmOf(const Energy& error) {
    return error.weighted / 2;
}

double shareOrZero(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

/// Gives a tensor's damage from the best evidence that there is for it.
class DamageModel {
public:
    DamageModel(const std::vector<RoundedTensor>& tensors, const PlanSpace& space, const std::stop_token& stop)
        : m_finalGains(space.finalNorm.isDecodable() ? readValues(space.finalNorm.open(), stop)
                                                     : std::vector<float>()) {
        for (const RoundedTensor& rounded : tensors) {
            if (!rounded.hasCurvature || !whyUnusable(rounded).empty())
                continue;
            std::vector<Energy>& ofBank = m_reached.try_emplace(bankOf(rounded), rounded.errors.size()).first->second;
            for (size_t type = 0; type < ofBank.size(); ++type)
                ofBank[type].merge(rounded.errors[type]);
        }
    }

    [[nodiscard]] bool isUnreachedExpert(const RoundedTensor& rounded) const {
        return !rounded.hasCurvature && m_reached.contains(bankOf(rounded));
    }

    /// For each quantized type.
    [[nodiscard]] std::vector<double> of(const RoundedTensor& rounded) const {
        const Energy& weights = rounded.errors.back();
        const std::vector<Energy>* ofBank = isUnreachedExpert(rounded) ? &m_reached.at(bankOf(rounded)) : nullptr;
        double sensitivity = rounded.tensor->sensitivity;
        if (rounded.layer->isHead)
            sensitivity += headSensitivity(weights.squared / static_cast<double>(rounded.layer->weights), m_finalGains);
        std::vector<double> damage;
        for (size_t type = 0; type + 1 < rounded.errors.size(); ++type) {
            const Energy& error = rounded.errors[type];
            if (rounded.hasCurvature)
                damage.push_back(harmOf(error));
            else if (ofBank != nullptr)
                damage.push_back(error.squared * shareOrZero((*ofBank)[type].weighted, (*ofBank)[type].squared) / 2);
            else
                damage.push_back(sensitivity * shareOrZero(error.weighted, weights.weighted));
        }
        return damage;
    }

private:
    std::vector<float> m_finalGains;
    std::map<Bank, std::vector<Energy>> m_reached;
};

} // namespace

void assignDamage(const std::vector<RoundedTensor>& tensors, PlanSpace& space, const std::stop_token& stop) {
    const DamageModel model(tensors, space, stop);
    size_t unreached = 0;
    size_t guessed = 0;
    std::set<const PlanLayer*> unusable;
    for (const RoundedTensor& rounded : tensors) {
        PlanLayer& layer = *rounded.layer;
        if (const std::string why = whyUnusable(rounded); !why.empty()) {
            if (unusable.insert(&layer).second)
                space.notes.push_back(concat(layer.name, " ", why, ", and stays unquantized"));
            layer.possible = only(space.unquantized());
            continue;
        }
        layer.squaredWeights += rounded.errors.back().squared;
        for (size_t type = 0; const double damage : model.of(rounded)) {
            layer.squaredErrors[type] += rounded.errors[type].squared;
            layer.damage[type++] += damage;
        }
        if (!rounded.errorsWithoutAddition.empty()) {
            for (const Energy& error : rounded.errorsWithoutAddition)
                layer.damageWithoutAddition.push_back(harmOf(error));
            layer.damageWithoutAddition.back() = 0; // the unquantized type
        }
        if (!rounded.hasCurvature)
            ++(model.isUnreachedExpert(rounded) ? unreached : guessed);
    }
    if (unreached > 0)
        space.notes.push_back(concat("no token reached ", counted(unreached, "tensor"),
                                     " of experts; each is taken to matter as the others of its block do"));
    if (space.measuredOn && guessed > 0)
        space.notes.push_back(concat("the next token does not depend on ", counted(guessed, "tensor"),
                                     ", so a table of kinds guesses what matters there"));
    if (!space.measuredOn && !space.unmeasuredKinds.empty())
        space.notes.push_back("how much these kinds matter was not measured, and is assumed: " +
                              join(space.unmeasuredKinds, ", "));
}

} // namespace ql
