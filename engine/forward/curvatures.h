#pragma once

#include "engine/forward/graph.h"

#include <mutex>

namespace ql {

/// The Curvature of each matrix of one model, which a backward pass fills.
class Curvatures {
public:
    Curvatures(std::shared_ptr<const Roles> roles, const Batch& batch)
        : m_roles(std::move(roles)), m_scoredTokens(std::ssize(batch.scored())) {}

    /// Threads may call it at once for different tensors.
    void add(const Operation& operation, const Backflow& flow, Pass& pass);

    /// F for a tensor of the model, in the layout that it is stored in, such that harm is ½ Σ F ΔW². It is the product
    /// of a row's and a column's share, so its sums over rows and columns are exact. A tied embedding has that of both
    /// its roles. Null for a vector, and for an expert that no token reached.
    [[nodiscard]] MatrixPtr of(const Operand& stored) const;

    /// The sum of that over each input, for a tensor whose inputs are stored in order. Empty if it has none.
    [[nodiscard]] std::vector<float> ofInputs(const Operand& stored) const;

    /// For the cache, which only this very program reads back.
    [[nodiscard]] std::string bytes() const;
    void restore(const std::string& bytes);

private:
    using TensorKey = std::pair<const Weight*, std::optional<int64_t>>;

    Curvature& sumsOf(const Role& role);

    std::shared_ptr<const Roles> m_roles;
    int64_t m_scoredTokens;
    std::mutex m_mutex;
    std::map<TensorKey, std::map<Role, Curvature>> m_tensors;
};

using CurvaturesPtr = std::shared_ptr<const Curvatures>;

} // namespace ql
