#include "engine/analysis/diagnosis/line_order.h"

#include <algorithm>
#include <functional>

namespace ql {
namespace {

/// For each of the candidate's lines, the reference's line that it holds.
using Order = std::vector<int64_t>;

/// Fewer values of a line match too many others.
constexpr int64_t kLeastLength = 16;
/// About a second's work.
constexpr int64_t kMostComparisons = 1 << 24;

/// The columns of a sample, each in one piece.
class Lines {
public:
    explicit Lines(const Patch& sample) : m_length(static_cast<size_t>(sample.rect().rows)) {
        m_values.reserve(sample.values().size());
        for (int64_t line = 0; line < sample.rect().cols; ++line) {
            for (int64_t row = 0; row < sample.rect().rows; ++row)
                m_values.push_back(sample.at(row, line));
        }
    }

    std::span<const float> operator[](int64_t line) const {
        return std::span(m_values).subspan(static_cast<size_t>(line) * m_length, m_length);
    }

private:
    size_t m_length;
    std::vector<float> m_values;
};

/// Nothing if some line is like none of the reference's.
std::optional<Order> findOrder(const Suspect& suspect, const Trial& trial) {
    const Lines reference(trial.reference());
    const Lines candidate(trial.candidate());
    const int64_t count = trial.reference().rect().cols;
    // Unrelated lines differ by 1.4 times their size.
    const double clearMatch = std::min(2 * suspect.expectation.usualError, 0.5);
    constexpr double kFairMatch = 0.7;
    constexpr double kWorstMatch = 0.9;
    const std::set<int64_t> suspects = trial.suspectLines();
    Order order;
    std::vector<bool> isTaken(static_cast<size_t>(count));
    int64_t comparisons = 0;
    for (int64_t line = 0; line < count; ++line) {
        throwIfCancelled(suspect.stop);
        std::pair<double, int64_t> best{HUGE_VAL, line};
        const auto isClear = [&](int64_t source) {
            if (source < 0 || source >= count || isTaken[static_cast<size_t>(source)])
                return false;
            ++comparisons;
            best = std::min(best, {sumsOf(reference[source], candidate[line]).relativeError(), source});
            return best.first <= clearMatch;
        };
        // Most lines stay where they are, or follow the one before; the others seldom move far.
        bool isFound = isClear(line) || (!suspects.contains(line) && best.first < kFairMatch) ||
                       (line > 0 && isClear(order.back() + 1));
        for (int64_t distance = 1; !isFound && distance < count; ++distance)
            isFound = isClear(line + distance) || isClear(line - distance);
        if (best.first > kWorstMatch || comparisons > kMostComparisons)
            return std::nullopt;
        isTaken[static_cast<size_t>(best.second)] = true;
        order.push_back(best.second);
    }
    return order;
}

bool follows(const Order& order, const std::function<int64_t(int64_t)>& sourceOf) {
    for (int64_t line = 0; line < std::ssize(order); ++line) {
        if (order[static_cast<size_t>(line)] != sourceOf(line))
            return false;
    }
    return true;
}

/// Within each head, the two halves are interleaved, or the reverse.
bool isRotaryOrder(const Order& order) {
    constexpr int64_t kLongestHead = 1024;
    for (int64_t head = 16; head <= std::min(std::ssize(order), kLongestHead); head += 2) {
        const auto interleaved = [head](int64_t line) {
            return line / head * head + line % 2 * (head / 2) + line % head / 2;
        };
        const auto separated = [head](int64_t line) {
            return line / head * head + line % (head / 2) * 2 + line % head / (head / 2);
        };
        if (follows(order, interleaved) || follows(order, separated))
            return true;
    }
    return false;
}

/// Every word of codes is reordered in the same way.
bool isPackedOrder(const Order& order, const Scheme& scheme) {
    if (!scheme.quantized || scheme.bits <= 0 || scheme.bits >= 8 || 32 % scheme.bits != 0)
        return false;
    const int64_t perWord = 32 / scheme.bits;
    return std::ssize(order) > perWord && follows(order, [&](int64_t line) {
               return line / perWord * perWord + order[static_cast<size_t>(line % perWord)];
           });
}

Cause nameOf(const Order& order, Axis axis, const Scheme& scheme) {
    if (isPackedOrder(order, scheme))
        return Cause::PackedOrder;
    if (axis == Axis::Inputs)
        return Cause::InputsReordered;
    const int64_t count = std::ssize(order);
    if (follows(order, [count](int64_t line) { return (line + count / 2) % count; }))
        return Cause::HalvesSwapped;
    return isRotaryOrder(order) ? Cause::RotaryOrder : Cause::OutputsReordered;
}

} // namespace

std::optional<Cause> testOtherOrder(const Suspect& suspect, const Trial& trial) {
    const std::optional<Order> order =
        trial.reference().rect().rows < kLeastLength ? std::nullopt : findOrder(suspect, trial);
    if (!order || std::ranges::is_sorted(*order))
        return std::nullopt;
    std::vector<RowRun> runs;
    for (const int64_t source : *order) {
        if (!runs.empty() && runs.back().first + runs.back().count == source)
            ++runs.back().count;
        else
            runs.push_back({0, source, 1});
    }
    if (!trial.confirms(withLines(suspect.pair.reference, trial.axis(), runs)))
        return std::nullopt;
    return nameOf(*order, trial.axis(), suspect.expectation.scheme);
}

} // namespace ql
