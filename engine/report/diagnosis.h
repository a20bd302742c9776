#pragma once

#include "engine/report/detail.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

// The evidence that one tensor is not as it should be. analysis/diagnosis/ gathers it, and findings/ reads it.
namespace ql {

/// What was seen.
enum class Symptom : uint8_t {
    WrongGain,   ///< it holds more or less of the reference than any quantizer leaves
    ExcessError, ///< it holds the reference, and more error than any quantizer adds
    WildWeight,  ///< `weight` is `amount` steps off
    LostSpread,  ///< a router's bias whose error is `amount` of its spread
    AxesSwapped, ///< its shape is the reference's in reverse
    // These need no reference.
    AllZero,
    BadScale,  ///< the scale `other` is `amount`
    BareCodes, ///< plain values that fill the range of their 8 bits
    OffCentre, ///< its weights, or its symmetric zero points, lie `amount` steps from the middle
    FewLevels, ///< it takes as few values as codes of `amount` bits give
    Nf4Levels,
    UnsharedScale, ///< its global scale is `amount`, but `other`, of a layer that servers fuse it with, is
                   ///< `otherAmount`
};
constexpr auto kSymptomNames = std::to_array<std::string_view>(
    {"wrong-gain", "excess-error", "wild-weight", "lost-spread", "axes-swapped", "all-zero", "bad-scale", "bare-codes",
     "off-centre", "few-levels", "nf4-levels", "unshared-scale"});

/// What was shown to explain it.
enum class Cause : uint8_t {
    Unknown,
    Zeroed,
    Scaled,     ///< by `amount`
    Shifted,    ///< by `amount`
    ZeroPoints, ///< every weight is `amount` steps off
    WrappedZeroPoints,
    InputsScaled, ///< each by a factor of its own
    OutputsScaled,
    InputsAndOutputsScaled,
    Transposed,
    Swapped, ///< it holds the values of `other`
    HalvesSwapped,
    RotaryOrder,
    PackedOrder, ///< codes are in another order within their words
    OutputsReordered,
    InputsReordered,
    Rotated, ///< by ConvRot, in runs of `amount`
    // With these the quantizer did what it was meant to.
    UnknownFold,  ///< `other` makes up for its factors, though the tables know no such fold
    DeadInputs,   ///< inputs that no calibration can excite were zeroed
    CoarseScales, ///< plain rounding of these very values gives that much error
    NearZero,     ///< the reference is too small for the format's scales
};
constexpr auto kCauseNames =
    std::to_array<std::string_view>({"unknown",          "zeroed",         "scaled",
                                     "shifted",          "zero-points",    "wrapped-zero-points",
                                     "inputs-scaled",    "outputs-scaled", "inputs-and-outputs-scaled",
                                     "transposed",       "swapped",        "halves-swapped",
                                     "rotary-order",     "packed-order",   "outputs-reordered",
                                     "inputs-reordered", "rotated",        "unknown-fold",
                                     "dead-inputs",      "coarse-scales",  "near-zero"});

constexpr bool isIntended(Cause cause) {
    return cause >= Cause::UnknownFold;
}

/// Where in a tensor, in the reference's rows and columns.
struct Region {
    enum class Kind : uint8_t { Whole, Rows, Columns, Blocks };

    Kind kind = Kind::Whole;
    int64_t count = 0; ///< of rows, columns or blocks
    Rect first;

    bool operator==(const Region&) const = default;
};
constexpr auto kRegionKindNames = std::to_array<std::string_view>({"whole", "rows", "columns", "blocks"});

struct Diagnosis {
    /// From this multiple of what a sound quantizer may give, a symptom is an error even without a known cause.
    static constexpr double kBeyondDoubt = 1.5;

    Symptom symptom = Symptom::WrongGain;
    Cause cause = Cause::Unknown;
    Region region;
    /// Within the region: its gain, its relative L2, and the relative L2 that its format gives.
    double gain = 1;
    double error = 0;
    double expectedError = 0;
    /// The symptom as a multiple of the most that a sound quantizer may give.
    double excess = 1;
    double amount = 0;
    std::string other;
    std::optional<double> otherAmount;
    std::optional<WeightError> weight; ///< the one to look at

    /// The tensor differs from its reference as it should not.
    [[nodiscard]] bool isDamage() const {
        return (symptom == Symptom::WrongGain || symptom == Symptom::ExcessError) && !isIntended(cause);
    }
    bool operator==(const Diagnosis&) const = default;
};

} // namespace ql
