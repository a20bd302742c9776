#pragma once

#include "engine/analysis/zoom.h"
#include "engine/figures/tensor_figures.h"
#include "engine/planner/plan_space.h"
#include "engine/run/output.h"

#include <filesystem>
#include <functional>

#include <QString>

namespace ql {

class ScoringBackend;

struct ZoomRequest {
    TensorId tensor{};
    std::vector<std::optional<MapSource>> sources;
    Rect rect;
    Extent maxCells;

    bool operator==(const ZoomRequest&) const = default;
};

struct ZoomResult {
    /// One per source; null where there was none or it could not be read.
    std::vector<std::shared_ptr<const CellMap>> maps;
    std::string problem;
};

/// What a plan is made from.
struct PlanSource {
    ModelPtr model; ///< null if no weights are open
    ImportancePtr importance;
    /// The one that suits the open models.
    Quantizer quantizer = Quantizer::AutoRound;
};

struct SimulationCalls {
    std::function<void()> started; ///< also when it is resumed
    std::function<void(PlanSpacePtr)> done;
    /// With the reason, when the user has cancelled it or it has failed.
    std::function<void(QString)> stopped;
};

/// What the views ask of the engine. Every call returns at once. Answers come on the GUI thread, and only for the
/// newest request of each kind.
class Backend {
public:
    Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;
    virtual ~Backend() = default;

    /// False for a saved report, whose models are elsewhere. The three reads below then never answer.
    [[nodiscard]] virtual bool hasWeights() const = 0;
    virtual void measureInFull(TensorId tensor, const std::vector<CandidateId>& candidates,
                               std::function<void(RecordPtr)> done) = 0;
    virtual void zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) = 0;
    /// One probe per ModelId.
    virtual void probe(TensorId tensor, const Rect& weight,
                       std::function<void(std::vector<std::optional<WeightProbe>>)> done) = 0;
    [[nodiscard]] virtual ScoringBackend& scoring() = 0;
    [[nodiscard]] virtual PlanSource planSource() const = 0;
    virtual void simulate(const PlanSource& source, Quantizer quantizer, SimulationCalls calls) = 0;
    virtual void stopSimulating() = 0;
    /// For work that needs no weights, but may take long. It returns what to do with its result.
    virtual void compute(std::function<std::function<void()>()> work) = 0;
    /// Only the user cancels a save. The window reports how they went.
    virtual void save(std::vector<OutputFile> files) = 0;
};

} // namespace ql
