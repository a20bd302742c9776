#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ql {

/// How a weight is stored, as data.
struct Scheme {
    static constexpr int64_t kWholeRow = -1;

    std::string family; ///< "gptq", or the dtype of a plain tensor
    bool quantized = false;
    /// Of a code or a plain value, without scales. 0 if unknown.
    int bits = 0;
    /// Inputs that share a scale.
    std::optional<int64_t> groupSize;
    /// How many different codes there are; 0 if codes have no meaning.
    int codeCount = 0;
    /// The codes of the storage's lowest and highest value, and those at the limits of the range that the quantizer
    /// uses. Empty means the first and the last.
    std::vector<int> endpointCodes;
    std::vector<int> saturatedCodes;
    /// Why loaders disagree on the weights that the decoder counts as doubtful.
    std::string doubt;

    /// "gptq-int4-g128", "gptq-int8-channel" or "bf16".
    [[nodiscard]] std::string name() const {
        if (!groupSize)
            return family;
        return family + "-int" + std::to_string(bits) +
               (*groupSize == kWholeRow ? "-channel" : "-g" + std::to_string(*groupSize));
    }
};

} // namespace ql
