#include "engine/analysis/spread.h"

namespace ql {

Spread::Spread(size_t candidates, int64_t count, int bins, int passes) {
    m_sides.push_back({Distribution(bins), std::nullopt});
    m_sides.resize(1 + candidates, {Distribution(bins), Distribution(bins, QuantileSelector(count, passes))});
}

void Spread::add(size_t side, std::span<const float> values, const float* reference, float* scratch) {
    auto& [own, errors] = m_sides[side];
    own.add(values);
    if (errors && !errors->isDone()) {
        subtract(values, reference, scratch);
        errors->add({scratch, values.size()});
    }
}

void Spread::merge(const Spread& other) {
    for (size_t side = 0; side < m_sides.size(); ++side) {
        auto& [values, errors] = m_sides[side];
        values.merge(other.m_sides[side].values);
        if (const auto& theirs = other.m_sides[side].errors; errors && theirs)
            errors->merge(*theirs);
    }
}

void Spread::endPass() {
    for (auto& [values, errors] : m_sides) {
        values.endPass();
        if (errors)
            errors->endPass();
    }
}

bool Spread::isDone() const {
    return std::ranges::all_of(
        m_sides, [](const Side& side) { return side.values.isDone() && (!side.errors || side.errors->isDone()); });
}

void Spread::writeTo(size_t side, Entry& entry) const {
    const auto& [values, errors] = m_sides[side];
    entry.detail.edit().values = values.histogram();
    if (side == 0)
        return;
    entry.detail.edit().errors = errors ? errors->histogram() : Histogram();
    entry.absErrorPercentiles = errors ? errors->percentiles() : Percentiles{};
}

} // namespace ql
