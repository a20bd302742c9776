#pragma once

#include "engine/analysis/zoom.h"
#include "engine/figures/tensor_figures.h"
#include "engine/planner/plan_space.h"
#include "engine/report/saved_plan.h"
#include "engine/run/output.h"
#include "engine/run/work_meter.h"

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

/// A plan from a report or an export.
struct OpenedPlan {
    SavedPlan plan;
    /// The Plan view has taken it up, and from then on keeps it with its edits.
    bool isTakenUp = false;
};

/// What a plan is made from.
struct PlanSource {
    ModelPtr model; ///< null if no weights are open
    ImportancePtr importance;
    /// The one that suits the open models.
    Quantizer quantizer = Quantizer::AutoRound;
    std::shared_ptr<OpenedPlan> opened; ///< may be null
};

struct SimulationSettings {
    Quantizer quantizer = Quantizer::AutoRound;
    /// The model is run on so many tokens; 0 for the table of kinds.
    int64_t tokens = 0;
    std::filesystem::path text; ///< empty for the built-in one
};

struct SimulationCalls {
    std::function<void()> started; ///< also when it is resumed
    std::function<void(const ScoringProgress&)> progressed;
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
    /// Null if that model is not at hand.
    [[nodiscard]] virtual ModelPtr modelOf(ModelId model) const = 0;
    virtual void measureInFull(TensorId tensor, const std::vector<CandidateId>& candidates,
                               std::function<void(RecordPtr)> done) = 0;
    virtual void zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) = 0;
    /// One probe per ModelId.
    virtual void probe(TensorId tensor, const Rect& weight,
                       std::function<void(std::vector<std::optional<WeightProbe>>)> done) = 0;
    [[nodiscard]] virtual ScoringBackend& scoring() = 0;
    [[nodiscard]] virtual PlanSource planSource() const = 0;
    virtual void simulate(const PlanSource& source, const SimulationSettings& settings, SimulationCalls calls) = 0;
    virtual void stopSimulating() = 0;

    /// Only the user cancels a save. The window reports how they went.
    virtual void save(std::vector<OutputFile> files) = 0;
};

} // namespace ql
