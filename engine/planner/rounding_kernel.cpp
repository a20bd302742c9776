#include "engine/planner/rounding_kernel.h"

#include "engine/formats/parts/ggml_blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/planner/rounding_kernel.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

using V = Vector<float>;
using enum Rounding::Grid;
constexpr Lanes<float> d;
/// Inputs that every type goes through before the next ones are touched; also ggml's super-block.
constexpr int64_t kChunk = 256;
constexpr int64_t kLeastGroup = 16;

/// Some inputs of as many outputs as a vector has lanes.
struct Run {
    const float* values;
    const float* stakes;
    const float* importance;
    int64_t count;

    [[nodiscard]] HWY_INLINE V at(int64_t input) const { return hn::LoadU(d, values + input * Strip::kStripRows); }
    [[nodiscard]] HWY_INLINE V stakeAt(int64_t input) const { return hn::LoadU(d, stakes + input * Strip::kStripRows); }
    [[nodiscard]] Run part(int64_t first, int64_t size) const {
        const int64_t offset = first * Strip::kStripRows;
        return {values + offset, stakes + offset, importance == nullptr ? nullptr : importance + first,
                std::min(size, count - first)};
    }
};

struct Span {
    V low;
    V high;

    HWY_INLINE void widen(const Span& other) {
        low = hn::Min(low, other.low);
        high = hn::Max(high, other.high);
    }
};

/// level * scale + offset, for levels from `lowest` to `highest`.
struct Levels {
    V scale;
    V offset;
    float lowest = 0;
    float highest = 0;
};

HWY_INLINE Span spanOf(const Run& run) {
    Span span{run.at(0), run.at(0)};
    for (int64_t input = 1; input < run.count; ++input)
        span.widen({run.at(input), run.at(input)});
    return span;
}

HWY_INLINE V inverseOrZero(V value) {
    return hn::IfThenZeroElse(hn::Lt(hn::Abs(value), hn::Set(d, 1e-30F)), hn::Div(hn::Set(d, 1), value));
}

/// A search asks for levels that cover the span in `extraSteps` more or fewer.
HWY_INLINE Levels levelsOf(const Span& span, const PlanType& type, float extraSteps = 0) {
    const auto half = static_cast<float>(1 << (type.bits - 1));
    const V zero = hn::Zero(d);
    const V largest = hn::IfThenElse(hn::Gt(hn::Neg(span.low), span.high), span.low, span.high);
    const auto over = [](V value, float divisor) { return hn::Mul(value, hn::Set(d, 1 / divisor)); };
    switch (type.rounding.grid) {
    case FullRange: return {over(largest, -half - extraSteps), zero, -half, half - 1};
    case Symmetric: return {over(largest, half - 1), zero, 1 - half, half - 1};
    case Straddling: return {over(hn::Abs(largest), half - 0.5F), zero, -half, half - 1};
    case NonLinear: {
        constexpr float kUnitsPerStep = 8; // about half the mean distance of its levels
        return {over(largest, kGgmlNonLinear.front() - kUnitsPerStep * extraSteps), zero, 0, 0};
    }
    case ZeroPoint: {
        const V low = hn::Min(span.low, zero);
        const V scale = over(hn::Sub(hn::Max(span.high, zero), low), 2 * half - 1);
        return {scale, hn::Mul(hn::Round(hn::Mul(low, inverseOrZero(scale))), scale), 0, 2 * half - 1};
    }
    default: {
        const V low = type.rounding.scaleSteps > 0 ? hn::Min(span.low, zero) : span.low;
        return {over(hn::Sub(span.high, low), 2 * half - 1 + extraSteps), low, 0, 2 * half - 1};
    }
    }
}

HWY_INLINE V largestOf(std::span<const Levels> groups, V Levels::* term) {
    V largest = hn::Zero(d);
    for (const Levels& group : groups)
        largest = hn::Max(largest, hn::Abs(group.*term));
    return largest;
}

/// A codebook's scale is stored as an odd number of 31sts of the largest, after the codes are chosen. So even a weight
/// that the search has fitted exactly is off by a few percent.
HWY_INLINE V storedCodebookScale(V scale, V largest, float gain) {
    const V half = hn::Set(d, 0.5F);
    const V unit = hn::Mul(largest, hn::Set(d, 1.0F / 31));
    const V index = hn::Round(hn::MulSub(hn::Mul(hn::Abs(scale), inverseOrZero(unit)), half, half));
    const V units = hn::MulAdd(hn::Max(index, hn::Zero(d)), hn::Set(d, 2), hn::Set(d, 1));
    return hn::CopySign(hn::Mul(hn::Mul(units, unit), hn::Set(d, gain)), scale);
}

void roundScales(std::span<Levels> groups, V Levels::* term, int steps) {
    const V step = hn::Mul(largestOf(groups, term), hn::Set(d, 1.0F / static_cast<float>(steps)));
    const V inverse = inverseOrZero(step);
    for (Levels& group : groups)
        group.*term = hn::Mul(hn::Round(hn::Mul(group.*term, inverse)), step);
}

HWY_INLINE V nearestNonLinear(V value) {
    V level = hn::Set(d, kGgmlNonLinear.front());
    QL_UNROLL for (size_t i = 1; i < kGgmlNonLinear.size(); ++i) {
        const float middle = static_cast<float>(kGgmlNonLinear[i - 1] + kGgmlNonLinear[i]) / 2;
        level = hn::IfThenElse(hn::Gt(value, hn::Set(d, middle)), hn::Set(d, kGgmlNonLinear[i]), level);
    }
    return level;
}

template <bool kIsNonLinear>
HWY_INLINE V nearestLevel(V steps, const Levels& levels) {
    return kIsNonLinear ? nearestNonLinear(steps)
                        : hn::Clamp(hn::Round(steps), hn::Set(d, levels.lowest), hn::Set(d, levels.highest));
}

HWY_INLINE V meanSquareOf(const Run& run) {
    V sum = hn::Zero(d);
    for (int64_t input = 0; input < run.count; ++input)
        sum = hn::MulAdd(run.at(input), run.at(input), sum);
    return hn::Div(sum, hn::Set(d, static_cast<float>(run.count)));
}

/// What each weight counts in llama.cpp's search: more if it is large, and by its input's importance.
HWY_INLINE V emphasisOf(const Run& group, int64_t input, V meanSquare, bool hasOffset) {
    const V value = group.at(input);
    if (group.importance != nullptr)
        return hn::Mul(hn::Set(d, group.importance[input]),
                       hn::Sqrt(hn::MulAdd(value, value, hn::Add(meanSquare, meanSquare))));
    return hasOffset ? hn::Add(hn::Sqrt(meanSquare), hn::Abs(value)) : hn::Mul(value, value);
}

/// The weighted sums of a least-squares fit of values x to their levels l.
struct Fit {
    V ofOnes;
    V ofX;
    V ofL;
    V ofLL;
    V ofLX;

    /// ggml stores no offset above 0.
    [[nodiscard]] HWY_INLINE V offset() const {
        const V determinant = hn::MulSub(ofOnes, ofLL, hn::Mul(ofL, ofL));
        return hn::Min(hn::Mul(hn::MulSub(ofLL, ofX, hn::Mul(ofL, ofLX)), inverseOrZero(determinant)), hn::Zero(d));
    }
    [[nodiscard]] HWY_INLINE V scaleAt(V offset) const {
        return hn::Mul(hn::NegMulAdd(offset, ofL, ofLX), inverseOrZero(ofLL));
    }
};

/// As llama.cpp does: rounds the group with several scales, fits the scale to each outcome, and keeps the best.
template <bool kIsNonLinear>
HWY_INLINE Levels searchedLevels(const Run& group, const Span& span, V meanSquare, const PlanType& type) {
    constexpr int kTriesEachWay = 9;
    constexpr float kStepsPerTry = 0.1F;
    constexpr size_t kLargestGroup = 32;
    const bool hasOffset = type.rounding.grid == Minimum;
    std::array<V, kLargestGroup> emphases; // NOLINT(*-member-init): those in use are set below
    const V zero = hn::Zero(d);
    Fit ofValues{zero, zero, zero, zero, zero};
    for (int64_t input = 0; input < group.count; ++input) {
        const V emphasis = emphases[static_cast<size_t>(input)] = emphasisOf(group, input, meanSquare, hasOffset);
        ofValues.ofOnes = hn::Add(ofValues.ofOnes, emphasis);
        ofValues.ofX = hn::MulAdd(emphasis, group.at(input), ofValues.ofX);
    }
    Levels best = levelsOf(span, type);
    V mostExplained = zero;
    for (int attempt = -kTriesEachWay; attempt <= kTriesEachWay; ++attempt) {
        const Levels tried = levelsOf(span, type, kStepsPerTry * static_cast<float>(attempt));
        const V inverse = inverseOrZero(tried.scale);
        Fit fit = ofValues;
        for (int64_t input = 0; input < group.count; ++input) {
            const V level = nearestLevel<kIsNonLinear>(hn::Mul(hn::Sub(group.at(input), tried.offset), inverse), tried);
            const V weighted = hn::Mul(emphases[static_cast<size_t>(input)], level);
            fit.ofL = hn::Add(fit.ofL, weighted);
            fit.ofLL = hn::MulAdd(weighted, level, fit.ofLL);
            fit.ofLX = hn::MulAdd(weighted, group.at(input), fit.ofLX);
        }
        const V offset = hasOffset ? fit.offset() : zero;
        const V scale = fit.scaleAt(offset);
        const V explained = hn::MulAdd(scale, fit.ofLX, hn::Mul(offset, fit.ofX));
        const auto isBetter = hn::Gt(explained, mostExplained);
        mostExplained = hn::IfThenElse(isBetter, explained, mostExplained);
        best.scale = hn::IfThenElse(isBetter, scale, best.scale);
        best.offset = hn::IfThenElse(isBetter, offset, best.offset);
    }
    return best;
}

/// The weights are rounded to `levels` with `errorFactor` times their error, and read back with `storedScale`.
template <bool kIsNonLinear>
HWY_INLINE void addErrors(const Run& run, const Levels& levels, V storedScale, float errorFactor, V& squared,
                          V& weighted) {
    const V scaleError = hn::Sub(levels.scale, storedScale);
    const V inverse = inverseOrZero(levels.scale);
    V own = hn::Zero(d);
    V ownWeighted = hn::Zero(d);
    for (int64_t input = 0; input < run.count; ++input) {
        const V value = hn::Sub(run.at(input), levels.offset);
        const V level = nearestLevel<kIsNonLinear>(hn::Mul(value, inverse), levels);
        const V ofRounding = hn::Mul(hn::NegMulAdd(level, levels.scale, value), hn::Set(d, errorFactor));
        const V error = hn::MulAdd(level, scaleError, ofRounding);
        const V square = hn::Mul(error, error);
        own = hn::Add(own, square);
        ownWeighted = hn::MulAdd(square, run.stakeAt(input), ownWeighted);
    }
    squared = hn::Add(squared, own);
    weighted = hn::Add(weighted, ownWeighted);
}

/// `spans` has one for every kLeastGroup inputs.
template <bool kIsNonLinear>
Energy errorsOfChunk(const Run& chunk, const Span* spans, const Span& ofRow, const PlanType& type) {
    const Rounding& rounding = type.rounding;
    const int64_t size = type.isQuantized() && rounding.group != Rounding::kWholeRow ? rounding.group : kChunk;
    std::array<Levels, kChunk / kLeastGroup> all; // NOLINT(*-member-init): those in use are set below
    const std::span<Levels> groups(all.data(), static_cast<size_t>(ceilDiv(chunk.count, size)));
    const bool searches = rounding.searches(chunk.importance != nullptr);
    const V meanSquare = searches ? meanSquareOf(chunk) : hn::Zero(d);
    for (int64_t first = 0; Levels& group : groups) {
        const Run run = chunk.part(first, size);
        Span span = rounding.group == Rounding::kWholeRow ? ofRow : spans[first / kLeastGroup];
        for (const int64_t end = std::min(first + size, chunk.count); first < end; first += kLeastGroup)
            span.widen(spans[first / kLeastGroup]);
        if (searches)
            group = searchedLevels<kIsNonLinear>(run, span, meanSquare, type);
        else
            group = type.isQuantized() ? levelsOf(span, type) : Levels{hn::Zero(d), hn::Zero(d), 0, 0};
    }
    if (rounding.scaleSteps > 0) {
        roundScales(groups, &Levels::scale, rounding.scaleSteps);
        roundScales(groups, &Levels::offset, rounding.scaleSteps);
    }
    V squared = hn::Zero(d);
    V weighted = hn::Zero(d);
    const V largestScale = largestOf(groups, &Levels::scale);
    for (int64_t first = 0; const Levels& group : groups) {
        const auto [errorFactor, gain] = rounding.codebook.value_or(Rounding::Codebook());
        const V storedScale = rounding.codebook ? storedCodebookScale(group.scale, largestScale, gain) : group.scale;
        addErrors<kIsNonLinear>(chunk.part(std::exchange(first, first + size), size), group, storedScale, errorFactor,
                                squared, weighted);
    }
    return {sumOfLanes(d, squared), sumOfLanes(d, weighted)};
}

void addStripErrors(const Strip& strip, const std::vector<PlanType>& types, TypeSet wanted, std::span<Energy> errors) {
    for (int64_t lane = 0; lane < Strip::kStripRows; lane += hn::MaxLanes(d)) {
        const Run row{strip.values + lane, strip.stakes + lane, strip.importance, strip.inputs};
        const Span ofRow = spanOf(row);
        for (int64_t first = 0; first < row.count; first += kChunk) {
            const Run chunk = row.part(first, kChunk);
            std::array<Span, kChunk / kLeastGroup> spans; // NOLINT(*-member-init): those in use are set below
            for (int64_t i = 0; i * kLeastGroup < chunk.count; ++i)
                spans[static_cast<size_t>(i)] = spanOf(chunk.part(i * kLeastGroup, kLeastGroup));
            for (size_t type = 0; type < types.size(); ++type) {
                const auto errorsOf =
                    types[type].rounding.grid == NonLinear ? errorsOfChunk<true> : errorsOfChunk<false>;
                if (holds(wanted, type))
                    errors[type].merge(errorsOf(chunk, spans.data(), ofRow, types[type]));
            }
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(addStripErrors);

void addRoundingErrors(const Strip& strip, const std::vector<PlanType>& types, TypeSet wanted,
                       std::span<Energy> errors) {
    HWY_DYNAMIC_DISPATCH(addStripErrors)(strip, types, wanted, errors);
}

} // namespace ql
#endif
