#include "engine/analysis/diagnosis/compensation.h"

#include "engine/analysis/diagnosis/rounding.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

constexpr int64_t kStrips = 4;
constexpr int64_t kStripRows = 8;
constexpr int64_t kSampledInputs = 1024;
/// Rounding leaves half a step, and real steps are a little larger than stepOf().
constexpr double kBeyondRounding = 0.6;

/// The inputs of one row whose weights are beyond rounding.
std::vector<size_t> movedIn(std::span<const float> reference, std::span<const float> candidate, const Scheme& scheme) {
    const auto length = static_cast<size_t>(groupLength(scheme, std::ssize(reference)));
    std::vector<size_t> moved;
    for (size_t first = 0; first < reference.size(); first += length) {
        const auto group = reference.subspan(first, std::min(length, reference.size() - first));
        const double most = kBeyondRounding * stepOf(scheme, peakOf(group));
        for (size_t input = first; input < first + group.size(); ++input) {
            if (std::abs(candidate[input] - reference[input]) > most)
                moved.push_back(input);
        }
    }
    return moved;
}

/// For each row of a sample, those of `count` inputs from `first` on whose weights are beyond rounding.
std::vector<std::vector<size_t>> movedInSample(const MatrixPair& pair, int64_t first, int64_t count,
                                               const Scheme& scheme, const std::stop_token& stop) {
    const int64_t rows = pair.extent().rows;
    std::vector<std::vector<size_t>> movedOfRow;
    for (int64_t top = 0; top < rows; top += std::max(ceilDiv(rows, kStrips), kStripRows)) {
        const Patch reference(pair.reference, {top, first, kStripRows, count}, stop);
        const Patch candidate(pair.candidate, reference.rect(), stop);
        for (int64_t row = 0; row < reference.rect().rows; ++row)
            movedOfRow.push_back(movedIn(reference.row(row), candidate.row(row), scheme));
    }
    return movedOfRow;
}

} // namespace

bool isCompensated(const MatrixPair& pair, const Scheme& scheme, const std::stop_token& stop) {
    if (!scheme.quantized)
        return false;
    const int64_t cols = pair.extent().cols;
    const int64_t inputs = std::min(roundUp(kSampledInputs, groupLength(scheme, cols)), cols);
    std::vector<std::vector<size_t>> movedOfRow = movedInSample(pair, 0, inputs, scheme, stop);
    // Damage must not pass for compensation. So the worst rows are left out, and each input counts only once.
    std::ranges::sort(movedOfRow, {}, [](const std::vector<size_t>& moved) { return moved.size(); });
    movedOfRow.resize(movedOfRow.size() - movedOfRow.size() / 3);
    std::vector<bool> wasMoved(static_cast<size_t>(inputs));
    for (const std::vector<size_t>& moved : movedOfRow) {
        for (const size_t input : moved)
            wasMoved[input] = true;
    }
    return 4 * std::count(wasMoved.begin(), wasMoved.end(), true) >= inputs;
}

bool takesUpErrors(const MatrixPair& pair, int64_t input, const Scheme& scheme, const std::stop_token& stop) {
    const int64_t length = groupLength(scheme, pair.extent().cols);
    const auto movedOfRow = movedInSample(pair, input / length * length, length, scheme, stop);
    const auto holdsInput = [&](const std::vector<size_t>& moved) {
        return std::ranges::binary_search(moved, static_cast<size_t>(input % length));
    };
    return scheme.quantized && 2 * std::ranges::count_if(movedOfRow, holdsInput) > std::ssize(movedOfRow);
}

} // namespace ql
