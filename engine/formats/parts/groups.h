#pragma once

#include "engine/containers/model_config.h"
#include "engine/formats/scheme.h"
#include "engine/matrix/matrix.h"

namespace ql {

/// How a layer's inputs share scales: in runs of `size`, or as a tensor of I32 says (activation order).
struct Groups {
    int64_t inputs = 0;
    int64_t size = 1;
    const StoredTensor* index = nullptr;

    [[nodiscard]] int64_t count() const { return ceilDiv(inputs, size); }
    /// The first and the number of the groups that some inputs may be in.
    [[nodiscard]] std::pair<int64_t, int64_t> rangeOf(int64_t firstInput, int64_t inputCount) const;
    void appendWindows(std::vector<ByteWindow>& windows) const;

    /// The group of each input, with the last repeated up to a multiple of kMaxLanes. Throws Error for a bad index.
    [[nodiscard]] std::vector<int32_t> ofEachInput(const Slab& slab) const;
    /// The same, as if there were no index.
    [[nodiscard]] std::vector<int32_t> inOrder() const;
};

/// `index`, which may be null, once it is known to have an I32 for each input. Throws Error.
const StoredTensor* groupIndexOf(const StoredTensor* index, int64_t inputs);

/// Shapes give only the number of groups or blocks. Where the last one may be short, the config decides.
class GroupSizes {
public:
    explicit GroupSizes(const ModelConfig& config);

    /// The block that cuts `weights` into `cells`, as many as `scales` has. Throws Error if there is none.
    [[nodiscard]] Extent blockOf(Extent weights, Extent cells, const StoredTensor& scales) const;
    /// The same for the groups of a row, as in Scheme.
    [[nodiscard]] int64_t groupSizeOf(int64_t inputs, int64_t groups, const StoredTensor& scales) const {
        return groups == 1 ? Scheme::kWholeRow : blockOf({1, inputs}, {1, groups}, scales).cols;
    }

private:
    std::vector<Extent> m_declared; ///< the top level's first
};

} // namespace ql
