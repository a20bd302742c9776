#pragma once

#include "engine/containers/dtype.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace ql {

/// The ways of storing a weight that some check has to tell from the rest.
enum class Layout : uint8_t { Other, Gptq, Awq, CompressedIntegers, ScaledInt8, ComfyIntegers, Ggml };
constexpr auto kLayoutNames = std::to_array<std::string_view>(
    {"other", "gptq", "awq", "compressed-integers", "scaled-int8", "comfy-integers", "ggml"});

/// How a weight is stored, as data.
struct Scheme {
    static constexpr int64_t kWholeRow = -1;

    std::string family; ///< "gptq", "NVFP4", or the dtype of a plain tensor
    Layout layout = Layout::Other;
    bool quantized = false;
    /// Of a code or a plain value, without scales. 0 if unknown.
    int bits = 0;
    /// Of a floating-point value or code of 8 bits or more, whose error is relative to itself. 0 for a grid.
    int mantissaBits = 0;
    /// Inputs that share a scale.
    std::optional<int64_t> groupSize;
    /// The same where no config speaks of groups; 0 if it does.
    int64_t blockLength = 0;
    /// A tensor lists each input's group, so that the inputs that share a scale need not be neighbours.
    bool hasGroupIndex = false;
    /// The family says all, so that name() adds neither width nor group.
    bool isFixed = true;
    /// How many different codes there are; 0 if codes have no meaning. Decoders count them from 0.
    int codeCount = 0;
    /// What the format itself calls the first code: -8 for signed 4-bit integers.
    int lowestCode = 0;
    /// The codes of the storage's lowest and highest value, and those at the limits of the range that the quantizer
    /// uses. Empty means the first and the last.
    std::vector<int> endpointCodes;
    std::vector<int> saturatedCodes;
    /// Why loaders disagree on the weights that the decoder counts as doubtful.
    std::string_view doubt;

    /// "gptq-int4-g128", "gptq-int8-channel" or "bf16".
    [[nodiscard]] std::string name() const;

    /// Without a group size, the tensor has one scale.
    static Scheme ofUnsigned(std::string family, int bits, std::optional<int64_t> groupSize);
    static Scheme ofSigned(std::string family, int bits, std::optional<int64_t> groupSize);
    /// The same for a quantizer that leaves the lowest code unused.
    static Scheme ofSymmetric(std::string family, int bits, std::optional<int64_t> groupSize);
    static Scheme ofFloat4(std::string name, int64_t groupSize);
    static Scheme ofFloat8(std::string name, DType type, std::optional<int64_t> groupSize);
};

/// True if its values lie on evenly spaced levels, or nearly so, and are not floating-point numbers.
bool hasGrid(const Scheme& scheme);
/// The distance between the levels that suit a group with this largest magnitude.
double stepOf(const Scheme& scheme, double peak);
/// The weights of a row of `cols` that share a scale.
int64_t groupLength(const Scheme& scheme, int64_t cols);

/// "g128", "channel" or "tensor".
std::string groupText(std::optional<int64_t> groupSize);

} // namespace ql
