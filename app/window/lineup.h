#pragma once

#include "engine/pairing/importance.h"
#include "widgets/views/slot_bar.h"

namespace ql {

/// A model in a slot.
struct Source {
    ModelPtr model; ///< null in a saved report
    ModelInfo info; ///< with the label that the user gave it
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

    /// The first model that is not quantized becomes the reference, and all others candidates.
    void add(SourcePtr source);
    /// Null empties the slot.
    void put(Slot slot, SourcePtr source);
    void swap(Slot first, Slot second);

    /// May be null.
    ImportancePtr importance;

private:
    void closeGaps() { m_slots.erase(std::remove(m_slots.begin() + 1, m_slots.end(), nullptr), m_slots.end()); }

    std::vector<SourcePtr> m_slots{nullptr};
};

} // namespace ql
