#pragma once

#include "engine/pairing/importance.h"
#include "engine/report/joined.h"
#include "widgets/models/backend.h"
#include "widgets/views/slot_bar.h"

namespace ql {

/// A model in a slot.
struct Source {
    ModelPtr model; ///< null for results from a file
    ModelInfo info; ///< with the label that the user gave it
    StoredCandidate stored;

    /// The reference that such results name, and that is not here.
    [[nodiscard]] bool isAbsentReference() const { return !model && !stored.report; }
    /// A log, a config or the like, which holds no errors.
    [[nodiscard]] bool standsAlone() const { return stored.report && stored.standsAlone(); }
    /// It could be what the others were made from.
    [[nodiscard]] bool isOriginal() const { return model && !info.quantized && !info.isAdapter; }
    [[nodiscard]] std::filesystem::path path() const { return model ? model->checkpoint().path : stored.path; }
};

using SourcePtr = std::shared_ptr<Source>;

/// Which model has which role. The candidates have no gaps: without an A there is no B.
class Lineup {
public:
    /// Indexed by slot. Only the reference can be null.
    [[nodiscard]] const std::vector<SourcePtr>& bySlot() const { return m_slots; }
    [[nodiscard]] bool isEmpty() const { return m_slots.size() == 1 && !m_slots.front(); }
    [[nodiscard]] bool hasReference() const { return m_slots.front() != nullptr; }
    /// Without gaps. Of two or more, the first is what the others are measured against: the reference, or else A.
    [[nodiscard]] std::vector<SourcePtr> sources() const;

    /// The models whose weights are here, if they make a run: one alone, or something to measure the others against.
    [[nodiscard]] std::vector<SourcePtr> measurable() const;
    [[nodiscard]] std::vector<SourcePtr> stored() const;

    /// The first model that is not quantized becomes the reference, and all others candidates. An adapter has a slot
    /// of its own, unless it is alone.
    void add(SourcePtr source);
    /// Null empties the slot.
    void put(Slot slot, SourcePtr source);
    void swap(Slot first, Slot second);

    /// What the next run could be planned from. Results from a file need only the reference's weights for that.
    [[nodiscard]] PlanSource planSource() const;

    // Each may be null.
    std::shared_ptr<OpenedPlan> plan;
    ImportancePtr importance;
    SourcePtr adapter;

    bool isDemo = false;

private:
    void tidy();

    std::vector<SourcePtr> m_slots{nullptr};
};

} // namespace ql
