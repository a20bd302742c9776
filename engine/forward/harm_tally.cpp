#include "engine/forward/harm_tally.h"

#include <numeric>

namespace ql {

void HarmTally::add(const Operation& operation, const Backflow& flow, const Pass& pass) {
    for (const Parameter* parameter : operation.parameters()) {
        const std::optional<StandIn> standIn = m_standIns(*parameter);
        if (!standIn)
            continue;
        try {
            Pass withStandIn = pass;
            withStandIn.replaced = parameter;
            withStandIn.standIn = standIn->open();
            const Activations changed({flow.out.tokens(), flow.out.width()}, pass.memory);
            operation.forward(flow.in, changed, withStandIn);
            addChange(standIn->tensor, changed, flow, pass.batch);
        } catch (const Error&) {
            // The comparison of the weights names the cause. A part of a tensor must not pass for all of it.
            const std::scoped_lock lock(m_mutex);
            m_unreadable.insert(standIn->tensor);
            m_sums.erase(standIn->tensor);
        }
        pass.onProgress(operation.cost(static_cast<double>(flow.out.tokens()), pass.batch).flops);
    }
}

void HarmTally::addChange(size_t tensor, const Activations& changed, const Backflow& flow, const Batch& batch) {
    struct OfToken {
        float effect = 0;
        float squared = 0;
        float squaredError = 0;
    };
    std::vector<OfToken> ofTokens(flow.tokens.size());
    forEachToken(changed.tokens(), [&](int64_t row) {
        const Floats original = flow.out.row(row);
        addTo(original, -1, changed.at(row));
        const Floats error = changed.row(row);
        ofTokens[static_cast<size_t>(row)] = {dotOf(error, flow.ofOut.at(row)), dotOf(original, original.data()),
                                              dotOf(error, error.data())};
    });

    const std::scoped_lock lock(m_mutex);
    if (m_unreadable.contains(tensor))
        return;
    Sums& sums = m_sums[tensor];
    sums.effects.resize(static_cast<size_t>(stretchOf(batch.size() - 1) + 1));
    for (size_t row = 0; row < ofTokens.size(); ++row) {
        sums.effects[static_cast<size_t>(stretchOf(flow.tokens[row]))] += ofTokens[row].effect;
        sums.outputSquared += ofTokens[row].squared;
        sums.outputSquaredError += ofTokens[row].squaredError;
    }
}

std::map<size_t, Harm> HarmTally::harms(const Batch& batch) const {
    std::map<size_t, Harm> harms;
    for (const auto& [tensor, sums] : m_sums) {
        const double squares = std::inner_product(sums.effects.begin(), sums.effects.end(), sums.effects.begin(), 0.0);
        harms[tensor] = {squares / 2 / static_cast<double>(batch.scored().size()), sums.outputSquared,
                         sums.outputSquaredError};
    }
    return harms;
}

} // namespace ql
