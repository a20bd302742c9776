#pragma once

#include "engine/core/pattern.h"
#include "engine/pairing/importance.h"
#include "engine/report/report.h"

namespace ql {

ModelInfo describeModel(const Model& model);

/// Models that are open and paired. Immutable; job i is tensor i of every report made from it.
class Comparison {
public:
    /// Without a reference there must be exactly one candidate. `only` keeps the jobs whose name it matches.
    Comparison(ModelPtr reference, std::vector<ModelPtr> candidates, const std::optional<Pattern>& only = std::nullopt,
               ImportancePtr importance = nullptr);

    [[nodiscard]] const ModelPtr& reference() const { return m_reference; }
    [[nodiscard]] const std::vector<ModelPtr>& candidates() const { return m_candidates; }
    /// The reference, if there is one, then the candidates.
    [[nodiscard]] std::vector<ModelPtr> models() const;
    [[nodiscard]] const std::vector<Job>& jobs() const { return m_pairing.jobs; }
    /// Whatever `only` keeps.
    [[nodiscard]] size_t referenceTensors() const { return m_pairing.referenceTensors; }
    /// May be null.
    [[nodiscard]] const ImportancePtr& importance() const { return m_importance; }

    /// All that the headers tell: a report in which nothing is measured yet.
    [[nodiscard]] Report outline() const;

    /// Throws Error if writing to `path` would replace a file of one of the models.
    void refuseAsOutput(const std::filesystem::path& path) const;

private:
    ModelPtr m_reference;
    std::vector<ModelPtr> m_candidates;
    ImportancePtr m_importance;
    Pairing m_pairing;
};

using ComparisonPtr = std::shared_ptr<const Comparison>;

} // namespace ql
