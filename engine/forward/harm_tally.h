#pragma once

#include "engine/forward/graph.h"
#include "engine/report/harm.h"

#include <mutex>
#include <set>

namespace ql {

/// A candidate's version of one parameter of the reference.
struct StandIn {
    /// Its harm counts for this tensor, which may hold several parameters.
    size_t tensor = 0;
    /// In the parameter's layout. Throws Error or Cancelled.
    std::function<MatrixPtr()> open;
};

/// Adds up one candidate's harm while the reference is run back. Each operation is run again with one of the
/// candidate's tensors, and the change of its output is weighed by the gradient.
class HarmTally {
public:
    /// Nothing if the candidate has none that can be compared.
    using StandIns = std::function<std::optional<StandIn>(const Parameter&)>;

    struct Sums {
        /// For each stretch of tokens, the first-order change of the summed log-probability.
        std::vector<double> effects;
        double outputSquared = 0;
        double outputSquaredError = 0;
    };

    explicit HarmTally(StandIns standIns) : m_standIns(std::move(standIns)) {}

    /// Threads may call it at once for different tensors. Throws Cancelled.
    void add(const Operation& operation, const Backflow& flow, const Pass& pass);

    /// By StandIn::tensor. Those that no token reached, or that cannot be read, are missing.
    [[nodiscard]] const std::map<size_t, Sums>& sums() const { return m_sums; }
    [[nodiscard]] std::map<size_t, Harm> harms(const Batch& batch) const;
    [[nodiscard]] bool couldReadAll() const { return m_unreadable.empty(); }

private:
    void addChange(size_t tensor, const Activations& changed, const Backflow& flow, const Batch& batch);

    StandIns m_standIns;
    std::mutex m_mutex;
    std::map<size_t, Sums> m_sums;
    std::set<size_t> m_unreadable;
};

} // namespace ql
