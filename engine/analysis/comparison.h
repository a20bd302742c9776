#pragma once

#include "engine/core/pattern.h"
#include "engine/pairing/importance.h"
#include "engine/report/joined.h"

namespace ql {

ModelInfo describeModel(const Model& model);

/// What may go with the models.
struct Extras {
    /// Keeps the jobs whose name it matches.
    std::optional<Pattern> only;
    ImportancePtr importance;
    ModelPtr adapter;
    /// Candidates that were measured elsewhere. They follow the others.
    std::vector<StoredCandidate> stored;
};

/// Models that are open and paired. Immutable; job i is tensor i of every report made from it.
class Comparison {
public:
    /// Without a reference there must be exactly one candidate, and nothing stored.
    Comparison(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras = {});

    [[nodiscard]] const ModelPtr& reference() const { return m_reference; }
    [[nodiscard]] const std::vector<ModelPtr>& candidates() const { return m_candidates; }
    /// The reference, if there is one, then the candidates.
    [[nodiscard]] std::vector<ModelPtr> models() const;
    [[nodiscard]] const std::vector<Job>& jobs() const { return m_pairing.jobs; }
    /// Whatever `only` keeps.
    [[nodiscard]] size_t referenceTensors() const { return m_pairing.referenceTensors; }
    [[nodiscard]] const Extras& extras() const { return m_extras; }
    /// Of the models, the importance matrix and the adapter.
    [[nodiscard]] std::vector<SourceFile> files() const;

    /// All that the headers tell: a report in which nothing is measured yet.
    [[nodiscard]] Report outline() const;

    /// Throws Error if writing to `path` would replace a file of one of the models.
    void refuseAsOutput(const std::filesystem::path& path) const;

private:
    void attachExtras();
    void makeRoomForStored();

    ModelPtr m_reference;
    std::vector<ModelPtr> m_candidates;
    Extras m_extras;
    Pairing m_pairing;
};

using ComparisonPtr = std::shared_ptr<const Comparison>;

} // namespace ql
