#include "engine/planner/suggestion.h"

#include "engine/core/text.h"
#include "engine/planner/stock_mixes.h"

#include <QRegularExpression>

#include <cmath>
#include <numeric>

namespace ql {

namespace {

TypeSet typesNoSmallerThan(const PlanLayer& layer, TypeId least) {
    TypeSet types = 0;
    for (size_t type = 0; type < layer.bytes.size(); ++type)
        types |= layer.bytes[type] >= layer.bytes[least] ? only(type) : 0;
    return types;
}

} // namespace

uint64_t budgetOf(const PlanSpace& space, std::string_view text) {
    if (const std::optional<NamedPlan> mix = stockMixNamed(space, text))
        return estimatePlan(space, mix->plan).bytes;
    if (const std::optional<uint64_t> size = parseSize(text))
        return *size;
    static const QRegularExpression bitsPattern(R"(^\s*(\d{1,15}(?:\.\d*)?)\s*(?:bpw|bits)?\s*$)");
    const double bits = bitsPattern.match(QString::fromStdString(lowerCase(text))).captured(1).toDouble();
    if (bits <= 0 || bits > 32)
        throw Error(concat("'", text, "' is neither bits per weight, such as 4.5, nor a size, such as 3.2GB"));
    return static_cast<uint64_t>(bits * static_cast<double>(space.weights) / 8) + space.headerBytes;
}

void checkFits(const PlanSpace& space, const Plan& start, TypeSet allowed, uint64_t budgetBytes) {
    std::ignore = Suggester(space, start, allowed, budgetBytes, std::nullopt).best();
}

// The table can be wrong about a head by a factor of ten, and a starved head ruins the file.
Suggester::Suggester(const PlanSpace& space, Plan start, TypeSet allowed, uint64_t budgetBytes)
    : Suggester(space, std::move(start), allowed, budgetBytes,
                space.measuredOn ? std::nullopt : stockMixNear(space, budgetBytes)) {}

Suggester::Suggester(const PlanSpace& space, Plan start, TypeSet allowed, uint64_t budgetBytes,
                     const std::optional<NamedPlan>& floor)
    : m_space(space), m_start(std::move(start)), m_budget(budgetBytes) {
    std::map<size_t, std::vector<size_t>> groups;
    for (size_t layer = 0; layer < space.layers.size(); ++layer)
        groups[space.layers[layer].fusedGroup].push_back(layer);
    for (const auto& [group, members] : groups) {
        addUnit(members, allowed, floor);
        addSteps(m_units.size() - 1);
    }
    std::ranges::stable_sort(m_steps, std::greater<>(), &Step::gain);
}

void Suggester::addUnit(const std::vector<size_t>& members, TypeSet allowed, const std::optional<NamedPlan>& floor) {
    Unit& unit = m_units.emplace_back();
    TypeSet possible = ~TypeSet{0};
    for (const size_t layer : members) {
        if (m_start.choices[layer].isPinned) {
            allowed = only(m_start.choices[layer].type);
            continue;
        }
        const PlanLayer& own = m_space.layers[layer];
        unit.layers.push_back(layer);
        possible &= own.possible;
        if (floor && (own.isHead || own.isEmbedding))
            possible &= typesNoSmallerThan(own, floor->plan.choices[layer].type);
    }
    std::vector<Option> all;
    for (size_t type = 0; type < m_space.types().size(); ++type) {
        if (!holds((possible & allowed) != 0 ? possible & allowed : possible, type))
            continue;
        Option& option = all.emplace_back(Option{static_cast<TypeId>(type), 0, 0});
        for (const size_t layer : unit.layers) {
            const Estimate own = estimateLayer(m_space, layer, option.type);
            option.bytes += own.bytes;
            option.damage += own.damage;
        }
    }
    std::ranges::stable_sort(all, {}, [](const Option& option) { return std::pair(option.bytes, option.damage); });
    for (const Option& option : all) {
        if (unit.options.empty() || option.damage < unit.options.back().damage)
            unit.options.push_back(option);
    }
}

void Suggester::addSteps(size_t unit) {
    const std::vector<Option>& options = m_units[unit].options;
    const auto gainOf = [&](size_t from, size_t to) {
        return (options[from].damage - options[to].damage) /
               static_cast<double>(options[to].bytes - options[from].bytes);
    };
    for (size_t from = 0; from + 1 < options.size(); from = m_steps.back().to) {
        size_t best = from + 1;
        for (size_t to = best + 1; to < options.size(); ++to)
            best = gainOf(from, to) > gainOf(from, best) ? to : best;
        m_steps.push_back({unit, from, best, gainOf(from, best)});
    }
}

Plan Suggester::planOf(const std::vector<size_t>& options) const {
    Plan plan = m_start;
    for (size_t unit = 0; unit < m_units.size(); ++unit) {
        for (const size_t layer : m_units[unit].layers)
            plan.choices[layer].type = m_units[unit].options[options[unit]].type;
    }
    return plan;
}

Suggester::Selection Suggester::smallest() const {
    const std::vector<size_t> options(m_units.size());
    const Estimate estimate = estimatePlan(m_space, planOf(options));
    return {options, estimate.bytes, estimate.damage};
}

bool Suggester::choose(Selection& selection, size_t unit, size_t option) const {
    const Option& before = m_units[unit].options[selection.options[unit]];
    const Option& after = m_units[unit].options[option];
    const uint64_t bytes = selection.bytes - before.bytes + after.bytes;
    if (bytes > m_budget)
        return false;
    selection.options[unit] = option;
    selection.bytes = bytes;
    selection.damage += after.damage - before.damage;
    return true;
}

void Suggester::spendTheRest(Selection& selection, std::span<const size_t> fixed) const {
    const auto isNext = [&](const Step& step) {
        return selection.options[step.unit] == step.from && !std::ranges::contains(fixed, step.unit);
    };
    for (const Step& step : m_steps) {
        if (isNext(step))
            choose(selection, step.unit, step.to);
    }
    // What is left may still buy part of a step that did not fit.
    for (const Step& step : m_steps) {
        for (size_t to = step.to; to > step.from && isNext(step); --to)
            choose(selection, step.unit, to);
    }
}

/// Those whose choice spans the most bytes: usually the head and the embedding.
std::vector<size_t> Suggester::largestUnits() const {
    constexpr size_t kCount = 2;
    std::vector<size_t> units(m_units.size());
    std::iota(units.begin(), units.end(), 0);
    std::ranges::stable_sort(units, std::greater(), [&](size_t unit) {
        return m_units[unit].options.back().bytes - m_units[unit].options.front().bytes;
    });
    units.resize(std::min(units.size(), kCount));
    return units;
}

/// Taking the best steps first is nearly right if all are small. One that is a tenth of the file may not fit when its
/// turn comes, though it is worth more than all that the rest would buy. So every choice for the largest units is
/// tried.
Plan Suggester::best() const {
    std::vector<Selection> starts{smallest()};
    if (const uint64_t least = starts.front().bytes; least > m_budget)
        throw Error(concat("no plan fits ", humanBytes(m_budget), "; with these types and pins the least is ",
                           humanBytes(least), " (", least, " bytes), or ",
                           fixedNumber(std::ceil(100 * bitsPerWeight(m_space, least)) / 100, 2), " bits per weight"));
    const std::vector<size_t> largest = largestUnits();
    for (const size_t unit : largest) {
        for (const Selection& start : std::exchange(starts, {})) {
            Selection next = start;
            for (size_t option = 0; option < m_units[unit].options.size() && choose(next, unit, option); ++option)
                starts.push_back(next);
        }
    }
    for (Selection& selection : starts)
        spendTheRest(selection, largest);
    return planOf(std::ranges::min_element(starts, {}, &Selection::damage)->options);
}

std::vector<Estimate> Suggester::curve() const {
    std::vector<Estimate> points{estimatePlan(m_space, planOf(std::vector<size_t>(m_units.size())))};
    for (const Step& step : m_steps) {
        const std::vector<Option>& options = m_units[step.unit].options;
        points.push_back({.bytes = points.back().bytes + options[step.to].bytes - options[step.from].bytes,
                          .damage = points.back().damage + options[step.to].damage - options[step.from].damage});
    }
    return points;
}

} // namespace ql
