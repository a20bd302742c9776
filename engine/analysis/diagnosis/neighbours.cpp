#include "engine/analysis/diagnosis/neighbours.h"

#include "engine/analysis/unfolding.h"
#include "engine/matrix/transposed.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

constexpr size_t kFurthest = 256;
constexpr int64_t kComparedLines = 64;
constexpr int64_t kComparedLength = 256;

/// The nearest `most` others that pass.
std::vector<TensorId> nearest(size_t jobs, TensorId tensor, size_t most, const std::function<bool(TensorId)>& test) {
    std::vector<TensorId> found;
    for (size_t distance = 1; distance < kFurthest && found.size() < most; ++distance) {
        for (const TensorId other : {TensorId{tensor + distance}, TensorId{tensor - distance}}) {
            if (other < jobs && test(other))
                found.push_back(other);
        }
    }
    return found;
}

/// How many outputs or inputs it has. A vector has no inputs.
int64_t lineCount(const Job& job, CandidateId candidate, Axis axis) {
    const Extent stored = matrixExtent(job.reference.shape().value());
    if (stored.rows == 1)
        return axis == Axis::Outputs ? stored.cols : 0;
    return (axis == Axis::Outputs) == isStoredTransposed(job.candidates[candidate]) ? stored.cols : stored.rows;
}

/// The logarithms of the gains of the last lines, less their mean. A fused layer folds into its last rows. Some norms
/// multiply by 1 + weight, so a vector has two readings.
std::vector<std::vector<double>> logGainsOf(const Job& job, CandidateId candidate, Axis axis,
                                            const std::stop_token& stop) {
    const MatrixPair upright = openUpright(job, candidate, stop);
    const bool isVector = upright.extent().rows == 1;
    const MatrixPair lines = isVector || axis == Axis::Inputs ? upright.transposed() : upright;
    const Rect last{std::max<int64_t>(lines.extent().rows - kComparedLines, 0), 0, kComparedLines, kComparedLength};
    const Patch reference(lines.reference, last, stop);
    const Patch own(lines.candidate, last, stop);
    std::vector<std::vector<double>> readings(isVector ? 2 : 1);
    for (int64_t line = 0; line < reference.rect().rows; ++line) {
        readings.front().push_back(std::log(sumsOf(reference.row(line), own.row(line)).gain()));
        if (isVector)
            readings.back().push_back(std::log((1 + own.at(line, 0)) / (1 + reference.at(line, 0))));
    }
    for (std::vector<double>& logs : readings) {
        const double mean = std::reduce(logs.begin(), logs.end()) / static_cast<double>(logs.size());
        for (double& value : logs)
            value -= mean;
    }
    return readings;
}

/// False if either holds NaN, as the logarithm of a gain that is not positive gives.
bool cancelOut(const std::vector<double>& ours, const std::vector<double>& theirs) {
    constexpr double kMostLeft = 0.25; // of their sum of squares
    const size_t count = std::min(ours.size(), theirs.size());
    double before = 0;
    double left = 0;
    for (size_t i = 1; i <= count; ++i) {
        const double own = ours[ours.size() - i];
        const double other = theirs[theirs.size() - i];
        before += std::min(own * own, other * other);
        left += (own + other) * (own + other);
    }
    return count >= 8 && left < kMostLeft * before;
}

} // namespace

bool isStoredTransposed(const Operand& candidate) {
    return candidate.folding.isTransposed ||
           (candidate.assembly && hasStep(candidate.assembly->steps, Step::Kind::Transposed));
}

MatrixPair openUpright(const Job& job, CandidateId candidate, const std::stop_token& stop) {
    const MatrixPair stored{job.reference.open(), openUnfolded(job.candidates[candidate], stop).matrix};
    return isStoredTransposed(job.candidates[candidate]) ? stored.transposed() : stored;
}

std::vector<LookAlike> lookAlikesOf(std::span<const Job> jobs, TensorId tensor, CandidateId candidate) {
    constexpr size_t kMost = 16;
    const std::optional<Shape> shape = jobs[tensor].reference.shape();
    const bool isTransposed = isStoredTransposed(jobs[tensor].candidates[candidate]);
    std::vector<LookAlike> found;
    for (const TensorId other : nearest(jobs.size(), tensor, kMost, [&](TensorId own) {
             return jobs[own].reference.isDecodable() && jobs[own].reference.shape() == shape;
         })) {
        found.push_back({jobs[other].name, [&reference = jobs[other].reference, isTransposed] {
                             return isTransposed ? transposed(reference.open()) : reference.open();
                         }});
    }
    return found;
}

std::optional<TensorId> findFoldPartner(std::span<const Job> jobs, TensorId tensor, CandidateId candidate, Axis axis,
                                        const std::stop_token& stop) {
    constexpr size_t kMost = 24;
    const NameParts place = splitName(jobs[tensor].name);
    const Axis theirAxis = axis == Axis::Inputs ? Axis::Outputs : Axis::Inputs;
    const int64_t lines = lineCount(jobs[tensor], candidate, axis);
    const auto mayFit = [&](TensorId other) {
        if (!jobs[other].reference.isDecodable() || jobs[other].candidates[candidate].status != Status::Ok)
            return false;
        const NameParts theirs = splitName(jobs[other].name);
        const int64_t theirLines = lineCount(jobs[other], candidate, theirAxis);
        const auto [outputs, inputs] =
            axis == Axis::Outputs ? std::pair(lines, theirLines) : std::pair(theirLines, lines);
        return theirs.stack == place.stack && theirs.block == place.block && inputs > 0 && outputs >= inputs;
    };
    const std::vector<std::vector<double>> ours = logGainsOf(jobs[tensor], candidate, axis, stop);
    for (const TensorId other : nearest(jobs.size(), tensor, kMost, mayFit)) {
        for (const std::vector<double>& theirs : logGainsOf(jobs[other], candidate, theirAxis, stop)) {
            if (std::ranges::any_of(ours, [&](const std::vector<double>& own) { return cancelOut(own, theirs); }))
                return other;
        }
    }
    return std::nullopt;
}

} // namespace ql
