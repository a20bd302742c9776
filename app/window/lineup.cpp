#include "app/window/lineup.h"

namespace ql {

std::vector<SourcePtr> Lineup::sources() const {
    return {m_slots.begin() + (hasReference() ? 0 : 1), m_slots.end()};
}

void Lineup::add(SourcePtr source) {
    const Slot slot = hasReference() || source->info.quantized ? m_slots.size() : kReferenceSlot;
    put(slot, std::move(source));
}

void Lineup::put(Slot slot, SourcePtr source) {
    m_slots.resize(std::max(m_slots.size(), slot + 1));
    m_slots[slot] = std::move(source);
    closeGaps();
}

void Lineup::swap(Slot first, Slot second) {
    m_slots.resize(std::max({m_slots.size(), first + 1, second + 1}));
    std::swap(m_slots[first], m_slots[second]);
    closeGaps();
}

} // namespace ql
