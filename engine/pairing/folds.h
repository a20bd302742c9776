#pragma once

#include "engine/core/memo.h"
#include "engine/pairing/pairing.h"

namespace ql {

/// A place where a quantizer may have moved scale between tensors, as AWQ and SmoothQuant do: it multiplies input k of
/// some layers by s[k], and divides whatever produces that input by s[k]. The model computes the same, but its weights
/// no longer match. Headers only tell where that can be; analysis/unfolding.h finds s.
struct Fold {
    enum class Source : uint8_t {
        Norm,   ///< the producer is a norm's weight
        Rows,   ///< the last rows of a linear layer
        Stored, ///< an activation that holds s, in either model or both
    };
    struct Member {
        Operand reference;
        Operand candidate;
    };
    /// For each row or column: the sums of the squares of both sides, and of their products.
    struct LineSums {
        std::vector<double> reference;
        std::vector<double> candidate;
        std::vector<double> dot;
    };

    Source source = Source::Norm;
    std::string name; ///< of the producer, for people
    Member producer;
    Member consumer; ///< the largest
    /// 1 for a norm that multiplies by 1 + weight.
    float normOffset = 0;
    /// Rows cost a pass over both layers, so they are only looked at if one of these is folded, or there are none.
    std::vector<FoldPtr> evidence;

    Memo<Boxed<LineSums>> consumerSums;
    Memo<std::vector<float>> scales; ///< empty if nothing was folded
};

/// Links the operands of one candidate to the folds that resources/pairing/folds.json allows for their names.
void attachFolds(const Model& reference, const Model& candidate, size_t slot, std::vector<Job>& jobs);

} // namespace ql
