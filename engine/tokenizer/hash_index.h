#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace ql {

/// Finds the items of a list by their hash. It is one array, as a node for each of half a million items would take
/// longer to allocate than their file takes to parse. `isMatch` says whether the item at a place is the one sought.
class HashIndex {
public:
    /// Half of the slots stay empty, which ends every search soon.
    explicit HashIndex(size_t mostItems = 0) : m_slots(std::bit_ceil(2 * mostItems + 1)) {}

    /// The place that is kept for the matching item. It is `place` if there was none.
    uint32_t& findOrInsert(uint64_t hash, uint32_t place, const auto& isMatch) {
        Slot& slot = m_slots[slotOf(hash, isMatch)];
        if (slot.place == kEmpty)
            slot = {tagOf(hash), place};
        return slot.place;
    }

    [[nodiscard]] std::optional<uint32_t> find(uint64_t hash, const auto& isMatch) const {
        const uint32_t place = m_slots[slotOf(hash, isMatch)].place;
        return place == kEmpty ? std::nullopt : std::optional(place);
    }

private:
    static constexpr uint32_t kEmpty = UINT32_MAX;

    struct Slot {
        uint32_t tag = 0; ///< spares most looks at an item that does not match
        uint32_t place = kEmpty;
    };

    static uint32_t tagOf(uint64_t hash) { return static_cast<uint32_t>(hash); }

    /// The slot of the matching item, or else the empty one where it belongs.
    [[nodiscard]] size_t slotOf(uint64_t hash, const auto& isMatch) const {
        const size_t mask = m_slots.size() - 1;
        for (size_t index = (hash >> 32) & mask;; index = (index + 1) & mask) {
            const Slot& slot = m_slots[index];
            if (slot.place == kEmpty || (slot.tag == tagOf(hash) && isMatch(slot.place)))
                return index;
        }
    }

    std::vector<Slot> m_slots;
};

} // namespace ql
