#include "engine/run/harm_run.h"

#include "engine/core/json.h"
#include "engine/forward/backpropagation.h"
#include "engine/forward/logits.h"
#include "engine/run/stand_ins.h"

#include <QScopeGuard>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

// The cache knows a tensor by its name, because its id depends on the other candidates.

std::string bytesOf(const TensorHarms& harms, const Comparison& comparison) {
    Json byName = Json::object();
    for (const auto& [tensor, harm] : harms)
        byName[comparison.jobs()[tensor].name] = {harm.divergence, harm.outputSquared, harm.outputSquaredError};
    return cborOf(byName);
}

TensorHarms harmsFrom(const std::string& bytes, const Comparison& comparison, size_t candidate) {
    const Json byName = Json::from_cbor(bytes);
    TensorHarms harms;
    for (size_t tensor = 0; tensor < comparison.jobs().size(); ++tensor) {
        const Job& job = comparison.jobs()[tensor];
        if (const auto found = byName.find(job.name);
            found != byName.end() && job.candidates[candidate].status == Status::Ok)
            harms[tensor] = {found->at(0), found->at(1), found->at(2)};
    }
    return harms;
}

} // namespace

HarmRun::HarmRun(ReferenceOnTextPtr reference, ComparisonPtr comparison, bool wantsCurvatures)
    : m_reference(std::move(reference)), m_comparison(std::move(comparison)), m_wantsCurvatures(wantsCurvatures),
      m_harms(m_comparison ? m_comparison->candidates().size() : 0), m_meter(m_reference->request.threads) {
    loadFromCache();
    planWork();
    if (!isFinished())
        m_reference->checkMemory(
            estimateBackwardMemory(*m_reference->network, m_reference->batch, m_reference->request.threads), "harm");
}

void HarmRun::loadFromCache() {
    const ScoringCache& cache = m_reference->cache;
    for (size_t candidate = 0; candidate < m_harms.size(); ++candidate) {
        if (const std::optional<std::string> bytes = cache.harms(*m_comparison->candidates()[candidate]).load())
            m_harms[candidate] = harmsFrom(*bytes, *m_comparison, candidate);
    }
    if (const std::optional<std::string> bytes = m_wantsCurvatures ? cache.curvatures().load() : std::nullopt) {
        auto curvatures = std::make_shared<Curvatures>(m_reference->network->roles(), m_reference->batch);
        curvatures->restore(*bytes);
        m_curvatures = std::move(curvatures);
    }
}

void HarmRun::planWork() {
    const Network& network = *m_reference->network;
    const Batch& batch = m_reference->batch;
    const auto unmeasured =
        static_cast<double>(std::ranges::count(m_harms, false, &std::optional<TensorHarms>::has_value));
    const bool hasWork = unmeasured > 0 || (m_wantsCurvatures && !m_curvatures);
    const double ofCandidate = network.cost().flops + headFlops(network, batch);
    m_meter.expect(hasWork ? backwardCostOf(network, batch).flops + unmeasured * ofCandidate : 0);
}

void HarmRun::run(const std::stop_token& stop) {
    if (isFinished())
        return;
    const auto planTheRest = qScopeGuard([&] { planWork(); });
    m_meter.time([&] { measure(stop); });
}

void HarmRun::measure(const std::stop_token& stop) {
    const Network& network = *m_reference->network;
    const Batch& batch = m_reference->batch;
    std::map<size_t, HarmTally> tallies;
    for (size_t candidate = 0; candidate < m_harms.size(); ++candidate) {
        if (!m_harms[candidate])
            tallies.try_emplace(candidate, standInsOf(*m_comparison, candidate, *network.roles(), stop));
    }
    const auto curvatures =
        m_wantsCurvatures && !m_curvatures ? std::make_shared<Curvatures>(network.roles(), batch) : nullptr;

    FloatPool memory;
    Pass pass{batch, stop, [this](double flops) { m_meter.add(flops); }, memory};
    pass.onBackflow = [&](const Operation& operation, const Backflow& flow) {
        for (auto& [candidate, tally] : tallies)
            tally.add(operation, flow, pass);
        if (curvatures)
            curvatures->add(operation, flow, pass);
    };
    backpropagate(network, pass);

    const ScoringCache& cache = m_reference->cache;
    for (const auto& [candidate, tally] : tallies) {
        const TensorHarms& harms = m_harms[candidate].emplace(tally.harms(batch));
        if (tally.couldReadAll())
            cache.harms(*m_comparison->candidates()[candidate]).store(bytesOf(harms, *m_comparison));
    }
    if (curvatures) {
        m_curvatures = curvatures;
        if (const CacheEntry entry = cache.curvatures(); entry.isUsable())
            entry.store(curvatures->bytes());
    }
}

} // namespace ql
