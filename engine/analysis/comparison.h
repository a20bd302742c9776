#pragma once

#include "engine/analysis/parts.h"
#include "engine/core/pattern.h"
#include "engine/pairing/importance.h"
#include "engine/report/joined.h"

namespace ql {

ModelInfo describeModel(const Model& model);

/// What may go with the models.
struct Extras {
    /// Each limits the jobs that are computed.
    std::optional<Pattern> only;
    std::optional<Share> share;
    ImportancePtr importance;
    ModelPtr adapter;
    /// Candidates that were measured elsewhere. They follow the others.
    std::vector<StoredCandidate> stored;
};

/// Every file of the models, the importance matrix and the adapter.
std::vector<SourceFile> filesOf(std::vector<ModelPtr> models, const Extras& extras);

/// How far a report is meant to go. Only one model alone can be described by its headers.
enum class Depth : uint8_t { Headers, Weights };

/// Models that are open and paired. Immutable; job i is tensor i of every report made from it.
class Comparison {
public:
    /// Without a reference there must be exactly one candidate, and nothing stored. Throws Error if `only` matches no
    /// tensor.
    Comparison(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras = {});

    [[nodiscard]] const ModelPtr& reference() const { return m_reference; }
    [[nodiscard]] const std::vector<ModelPtr>& candidates() const { return m_candidates; }
    /// There is a reference, and it is not quantized, so that what differs from it is the candidate's doing.
    [[nodiscard]] bool hasOriginal() const { return m_hasOriginal; }
    /// The reference, if there is one, then the candidates.
    [[nodiscard]] std::vector<ModelPtr> models() const;
    [[nodiscard]] const std::vector<Job>& jobs() const { return m_pairing.jobs; }
    /// Whether the job is to be computed.
    [[nodiscard]] bool isSelected(TensorId tensor) const { return m_isSelected[tensor]; }
    [[nodiscard]] size_t referenceTensors() const { return m_pairing.referenceTensors; }
    [[nodiscard]] const Extras& extras() const { return m_extras; }
    [[nodiscard]] std::vector<SourceFile> files() const { return filesOf(models(), m_extras); }

    /// All that the headers tell: a report in which nothing is measured yet.
    [[nodiscard]] Report outline(Depth depth = Depth::Weights) const;

private:
    void attachExtras();
    void makeRoomForStored();

    ModelPtr m_reference;
    bool m_hasOriginal;
    std::vector<ModelPtr> m_candidates;
    Extras m_extras;
    Pairing m_pairing;
    std::vector<bool> m_isSelected;
};

using ComparisonPtr = std::shared_ptr<const Comparison>;

} // namespace ql
