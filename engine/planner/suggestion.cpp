#include "engine/planner/suggestion.h"

#include "engine/core/text.h"

#include <QRegularExpression>

#include <cmath>

namespace ql {

uint64_t budgetOf(const PlanSpace& space, std::string_view text) {
    static const QRegularExpression budget(R"(^\s*(\d{1,15}(?:\.\d*)?)\s*(?:bpw|bits|([kmgt]?)(i?)(b))?\s*$)");
    const QRegularExpressionMatch match = budget.match(QString::fromStdString(lowerCase(text)));
    const double number = match.captured(1).toDouble();
    const bool isSize = match.capturedLength(4) > 0;
    if (number <= 0 || (!isSize && number > 32))
        throw Error(concat("'", text, "' is neither bits per weight, such as 4.5, nor a size, such as 3.2GB"));
    const auto power =
        static_cast<double>(match.capturedLength(2) > 0 ? QStringView(u"kmgt").indexOf(match.captured(2)) + 1 : 0);
    const double bytes = isSize ? number * std::pow(match.capturedLength(3) > 0 ? 1024 : 1000, power)
                                : number * static_cast<double>(space.weights) / 8;
    return static_cast<uint64_t>(std::min(bytes, 1e18));
}

Suggester::Suggester(const PlanSpace& space, Plan start, TypeSet allowed) : m_space(space), m_start(std::move(start)) {
    std::map<size_t, std::vector<size_t>> groups;
    for (size_t layer = 0; layer < space.layers.size(); ++layer)
        groups[space.layers[layer].fusedGroup].push_back(layer);
    for (const auto& [group, members] : groups)
        addUnit(members, allowed);
    std::ranges::stable_sort(m_steps, std::greater<>(), &Step::gain);
}

void Suggester::addUnit(const std::vector<size_t>& members, TypeSet allowed) {
    Unit unit;
    TypeSet possible = ~TypeSet{0};
    for (const size_t layer : members) {
        if (m_start.choices[layer].isPinned) {
            allowed = TypeSet{1} << m_start.choices[layer].type;
        } else {
            unit.layers.push_back(layer);
            possible &= m_space.layers[layer].possible;
        }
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
    const auto gainOf = [&](size_t from, size_t to) {
        return (unit.options[from].damage - unit.options[to].damage) /
               static_cast<double>(unit.options[to].bytes - unit.options[from].bytes);
    };
    for (size_t from = 0; from + 1 < unit.options.size(); from = m_steps.back().to) {
        size_t best = from + 1;
        for (size_t to = best + 1; to < unit.options.size(); ++to)
            best = gainOf(from, to) > gainOf(from, best) ? to : best;
        m_steps.push_back({m_units.size(), from, best, gainOf(from, best)});
    }
    m_units.push_back(std::move(unit));
}

Plan Suggester::planOf(const std::vector<size_t>& options) const {
    Plan plan = m_start;
    for (size_t unit = 0; unit < m_units.size(); ++unit) {
        for (const size_t layer : m_units[unit].layers)
            plan.choices[layer].type = m_units[unit].options[options[unit]].type;
    }
    return plan;
}

Plan Suggester::within(uint64_t bytes) const {
    std::vector<size_t> chosen(m_units.size());
    uint64_t used = estimatePlan(m_space, planOf(chosen)).bytes;
    if (used > bytes)
        throw Error(concat("no plan fits ", humanBytes(bytes), "; with these types and pins the least is ",
                           humanBytes(used), " (", used, " bytes), or ",
                           fixedNumber(std::ceil(100 * bitsPerWeight(m_space, used)) / 100, 2), " bits per weight"));
    const auto moveIfItFits = [&](size_t unit, size_t to) {
        const uint64_t more = m_units[unit].options[to].bytes - m_units[unit].options[chosen[unit]].bytes;
        if (used + more <= bytes) {
            used += more;
            chosen[unit] = to;
        }
    };
    for (const Step& step : m_steps) {
        if (chosen[step.unit] == step.from)
            moveIfItFits(step.unit, step.to);
    }
    // What is left may still buy part of a step that did not fit.
    for (const Step& step : m_steps) {
        for (size_t to = step.to; to > step.from && chosen[step.unit] == step.from; --to)
            moveIfItFits(step.unit, to);
    }
    return planOf(chosen);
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
