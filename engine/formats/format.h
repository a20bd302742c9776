#pragma once

#include "engine/containers/checkpoint.h"
#include "engine/formats/scheme.h"
#include "engine/matrix/matrix.h"

#include <functional>

namespace ql {

/// One tensor of the original model, however many stored tensors hold it.
struct Weight {
    std::string name;
    /// [outputs, inputs] if the format packs it. Absent if the headers do not tell.
    std::optional<Shape> shape;
    Scheme scheme;
    /// The stored tensors, codes first.
    std::vector<const StoredTensor*> parts;
    /// Why it cannot be decoded.
    std::optional<Error> problem;
    /// Makes the decoder, which lives no longer than a job. The extent may cut a tensor of any rank into rows; for a
    /// matrix it is the shape. Throws Error.
    std::function<MatrixPtr(const Weight&, Extent)> open;

    [[nodiscard]] uint64_t storedBytes() const;
};

/// Hands each stored tensor of a checkpoint to the first format that claims it.
class Claims {
public:
    explicit Claims(const Checkpoint& checkpoint) : m_checkpoint(checkpoint), m_taken(checkpoint.tensors.size()) {}

    [[nodiscard]] const Checkpoint& checkpoint() const { return m_checkpoint; }
    [[nodiscard]] bool isFree(const StoredTensor& tensor) const { return !m_taken[indexOf(tensor)]; }
    /// The tensor `layer.suffix`, unless it is absent or claimed.
    [[nodiscard]] const StoredTensor* findFree(std::string_view layer, std::string_view suffix) const;

    /// Claims `parts`, skipping nulls, and lets `describe` fill in the weight. If a part is damaged or `describe`
    /// throws Error, that becomes the weight's problem.
    void add(std::string name, const std::vector<const StoredTensor*>& parts,
             const std::function<void(Weight&)>& describe);
    std::vector<Weight> takeWeights() { return std::move(m_weights); }

private:
    [[nodiscard]] size_t indexOf(const StoredTensor& tensor) const {
        return static_cast<size_t>(&tensor - m_checkpoint.tensors.data());
    }

    const Checkpoint& m_checkpoint;
    std::vector<bool> m_taken;
    std::vector<Weight> m_weights;
};

/// Offers a checkpoint to every format. The weights point into it.
std::vector<Weight> claimWeights(const Checkpoint& checkpoint);

// The formats. Each has a file of its own and a line in claimWeights().
void claimGgml(Claims& claims);
void claimGptq(Claims& claims);
void claimMxfp4Banks(Claims& claims);
void claimUndecoded(Claims& claims);
void claimPlain(Claims& claims);

} // namespace ql
