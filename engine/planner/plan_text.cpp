#include "engine/planner/plan_text.h"

#include "engine/core/text.h"
#include "engine/overrides/families.h"
#include "engine/overrides/fusion.h"
#include "engine/planner/plan_export.h"
#include "engine/report/export/csv.h"
#include "engine/report/output_tables.h"

#include <cmath>
#include <set>

namespace ql {
namespace {

/// auto-round leaves the default's `bits` out of an entry, and vLLM reads such an entry of an unfused layer as 16 bits.
bool hasEntriesWithoutBits(const PlanSpace& space, const Plan& plan) {
    const PlanType& usual = autoRoundDefaultOf(space, plan);
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const PlanType& type = space.types()[plan.choices[i].type];
        if (&type != &usual && type.bits == usual.bits && fusedGroupOf(space.layers[i].name).empty())
            return true;
    }
    return false;
}

/// auto-round writes an entry for each expert's layer, and vLLM looks only for one that names their module.
bool hasUnusualExperts(const PlanSpace& space, const Plan& plan) {
    const PlanType& usual = autoRoundDefaultOf(space, plan);
    for (size_t i = 0; i < space.layers.size(); ++i) {
        if (&space.types()[plan.choices[i].type] != &usual && !expertsOf(space.layers[i].name).empty())
            return true;
    }
    return false;
}

/// auto-round then packs in a format of its own.
bool isAsymmetricBeyondFourBits(const PlanSpace& space, const Plan& plan) {
    const auto anyType = [&](const auto& test) {
        return std::ranges::any_of(plan.choices, [&](Plan::Choice choice) { return test(space.types()[choice.type]); });
    };
    return anyType([](const PlanType& type) { return type.rounding.grid == Rounding::Grid::ZeroPoint; }) &&
           anyType([](const PlanType& type) { return type.isQuantized() && type.bits != 4; });
}

std::string warningsOf(const PlanSpace& space, const Plan& plan) {
    std::string text;
    if (const auto split = std::ranges::count(splitGroups(space, plan), true); split > 0)
        text += concat(" ", split, " layers are in fused groups of mixed types, which vLLM and SGLang refuse.");
    if (isAsymmetricBeyondFourBits(space, plan))
        text += " vLLM and SGLang load an asymmetric result only if all of it has 4 or 16 bits.";
    if (isAutoRound(space.quantizer) && hasEntriesWithoutBits(space, plan))
        text += " For vLLM, give every extra_config entry of the result its bits: auto-round omits the default's.";
    if (isAutoRound(space.quantizer) && hasUnusualExperts(space, plan))
        text += " For vLLM, also give the result an extra_config entry for each block's experts as a whole.";
    return text;
}

std::string sizeChange(uint64_t before, uint64_t after) {
    const uint64_t gap = std::max(before, after) - std::min(before, after);
    return gap == 0 ? "the same size" : concat(humanBytes(gap), after < before ? " smaller" : " larger");
}

} // namespace

std::string planCsv(const PlanSpace& space, const Plan& plan, const Measurements& measured) {
    CsvWriter csv;
    csv.row(std::array{"layer", "type", "pinned", "elements", "bytes", "relative_l2", "snr_db", "origin", "damage"});
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const Estimate own = estimateLayer(space, i, plan.choices[i].type, measured);
        csv.text(space.layers[i].name).text(space.types()[plan.choices[i].type].name).flag(plan.choices[i].isPinned);
        csv.integer(space.layers[i].weights)
            .integer(own.bytes)
            .number(own.signal > 0 ? std::sqrt(own.squaredError / own.signal) : 0);
        csv.number(own.snrDb()).text(own.measuredLayers > 0 ? "measured" : "simulated").number(own.damage).endRow();
    }
    return csv.take();
}

TextTable planTable(const PlanSpace& space, const Plan& plan) {
    std::map<std::pair<std::string, std::string>, std::map<TypeId, std::set<int>>> kinds;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const NameParts place = splitName(space.layers[i].name);
        std::set<int>& blocks = kinds[{place.stack, place.kind}][plan.choices[i].type];
        if (place.block)
            blocks.insert(*place.block);
    }
    TextTable table{{{"Kind"}, {"Types, and their blocks"}}, {}};
    for (const auto& [kind, types] : kinds) {
        std::vector<std::string> parts;
        for (const auto& [type, blocks] : types)
            parts.push_back(concat(space.types()[type].name,
                                   types.size() > 1 ? " " + rangesText({blocks.begin(), blocks.end()}) : ""));
        table.rows.push_back({kind.second, join(parts, "; ")});
    }
    return table;
}

std::string describePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured) {
    const Estimate total = estimatePlan(space, plan, measured);
    const std::string basis =
        space.measuredOn ? concat("estimated from ", counted(static_cast<size_t>(space.measuredOn->tokens), "token"),
                                  " of ", space.measuredOn->name)
                         : "guessed from a table of kinds";
    const std::string origin =
        total.measuredLayers == 0
            ? "simulated"
            : concat("measured for ", total.measuredLayers, " of ", counted(space.layers.size(), "layer"),
                     total.measuredLayers < space.layers.size() ? " and simulated for the rest" : "");
    return concat(humanBytes(total.bytes), " (", total.bytes, " bytes), ",
                  fixedNumber(bitsPerWeight(space, total.bytes), 2), " bits per weight. KL divergence ",
                  divergenceText(total.damage), ", ", basis, ". SNR ", fixedNumber(total.snrDb(), 2), " dB, ", origin,
                  ".", warningsOf(space, plan));
}

std::string describeChange(const PlanSpace& space, const NamedPlan& start, const Plan& plan) {
    size_t raised = 0;
    size_t lowered = 0;
    size_t swapped = 0;
    for (size_t i = 0; i < space.layers.size(); ++i) {
        const TypeId before = start.plan.choices[i].type;
        const TypeId after = plan.choices[i].type;
        const std::vector<uint64_t>& bytes = space.layers[i].bytes;
        if (before != after)
            ++(bytes[after] > bytes[before] ? raised : bytes[after] < bytes[before] ? lowered : swapped);
    }

    const Estimate before = estimatePlan(space, start);
    const Estimate after = estimatePlan(space, plan);
    if (raised + lowered + swapped == 0 && before.damage == after.damage)
        return {};
    return concat("Against the start, ", start.name, ": ", sizeChange(before.bytes, after.bytes),
                  ", and divergence from ", divergenceText(before.damage), " to ", divergenceText(after.damage), ". ",
                  counted(raised + lowered + swapped, "layer"), " changed: ", raised, " up and ", lowered, " down",
                  swapped > 0 ? concat(", and ", swapped, " to a type of the same size.") : ".");
}

} // namespace ql
