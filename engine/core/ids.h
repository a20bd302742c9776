#pragma once

#include <cstddef>
#include <vector>

// Places in a report. Each can index its list, but neither a plain number nor another id converts to it.
namespace ql {

/// As wide as size_t, but a type that Qt 6.4 can pass through a signal.
using IdNumber = unsigned long long;

/// In Report::tensors, and in a comparison's jobs.
enum TensorId : IdNumber {}; // NOLINT(performance-enum-size)
/// In Report::candidates, and in each record's and job's.
enum CandidateId : IdNumber {}; // NOLINT(performance-enum-size)
/// In Report::labels(): the reference, if there is one, and then the candidates.
enum ModelId : IdNumber {}; // NOLINT(performance-enum-size)

constexpr CandidateId kFirstCandidate{0};

/// The first `count` ids, for a loop.
template <class Id>
class IdRange {
public:
    struct Iterator {
        size_t index;

        Id operator*() const { return Id{index}; }
        void operator++() { ++index; }
        bool operator==(const Iterator&) const = default;
    };

    explicit IdRange(size_t count) : m_count(count) {}

    [[nodiscard]] Iterator begin() const { return {0}; }
    [[nodiscard]] Iterator end() const { return {m_count}; }
    [[nodiscard]] std::vector<Id> toVector() const {
        std::vector<Id> ids;
        for (const Id id : *this)
            ids.push_back(id);
        return ids;
    }

private:
    size_t m_count;
};

} // namespace ql
