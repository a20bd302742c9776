#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// One thing that was undone to decode a tensor, or to pair it with the reference's.
struct Step {
    enum class Kind : uint8_t {
        HadamardUndone,
        ConvRotUndone,
        TimesPreQuantScale,
        NormPlusOne,
        ExpOfALog,
        Unstacked,
        Regrouped,
        CutFromFused,
        Joined,
        QueryHeadPermutation,
        KeyHeadPermutation,
        QueryRotaryOrder,
        KeyRotaryOrder,
        ValueHeadOrder,
        Transposed,
        PaddingCut,
        UnverifiedLayout,
        OutputsUnfolded,
        // These have a subject.
        InputsUnfolded, ///< from the tensor that produces them
        Tied,           ///< the model does not store it, and uses that tensor
        ReferenceTied,  ///< the same for the reference
        Foreign,        ///< another program's words
    };

    Kind kind = Kind::Foreign;
    std::string subject;

    bool operator==(const Step&) const = default;
};

using Steps = std::vector<Step>;

/// As the JSON report and resources/pairing/architectures.json spell them.
constexpr auto kStepNames = std::to_array<std::string_view>({"hadamard-undone",
                                                             "convrot-undone",
                                                             "times-pre-quant-scale",
                                                             "norm-plus-one",
                                                             "exp-of-a-log",
                                                             "unstacked",
                                                             "regrouped",
                                                             "cut-from-fused",
                                                             "joined",
                                                             "query-head-permutation",
                                                             "key-head-permutation",
                                                             "query-rotary-order",
                                                             "key-rotary-order",
                                                             "value-head-order",
                                                             "transposed",
                                                             "padding-cut",
                                                             "unverified-layout",
                                                             "outputs-unfolded",
                                                             "inputs-unfolded",
                                                             "tied",
                                                             "reference-tied",
                                                             "foreign"});

bool hasStep(const Steps& steps, Step::Kind kind);
/// Adds `step` unless it is there.
void addStep(Steps& steps, Step step);

/// The CSV's `transform`: "unstacked; transposed".
std::string textOf(const Steps& steps);
/// The reverse, for readers of files that hold only that text.
Steps parseSteps(std::string_view text);

} // namespace ql
