#pragma once

#include "engine/formats/scheme.h"
#include "engine/formats/step.h"
#include "engine/matrix/matrix.h"

#include <functional>

namespace ql {

/// How an adapter changes a tensor.
struct Adaptation {
    int64_t rank = 0; ///< 0 for a change that is stored whole
    double alpha = 0;
    double scale = 1;
    /// DoRA: the length that each row, or column, has after the change.
    const StoredTensor* magnitudes = nullptr;
    bool hasMagnitudePerColumn = false;
};

/// One tensor of the original model, however many stored tensors hold it.
struct Weight {
    std::string name;
    /// [outputs, inputs] if the format packs it. Absent if the headers do not tell.
    std::optional<Shape> shape;
    /// The format rounded each dimension up to a multiple of this, and did not keep the true shape.
    int64_t padding = 1;
    /// Its codes stand where the original's values stood, even if those were [inputs, outputs].
    bool keepsLayout = false;
    /// Its loader learns the format from the weights' own file, and needs no quantization config.
    bool describesItself = false;
    Scheme scheme;
    /// What decoding undoes beyond scaling codes.
    Steps undone;
    /// The stored tensors, codes first.
    std::vector<const StoredTensor*> parts;
    /// The global scale of the layer that servers fuse this one with, which its own must equal. May be null.
    const StoredTensor* fusedGlobalScale = nullptr;
    /// Set if its values are what an adapter adds to the tensor of its name.
    std::shared_ptr<const Adaptation> adaptation;
    /// Why it cannot be decoded.
    Boxed<Error> problem;
    /// Makes the decoder, which lives no longer than a job. The extent may cut a tensor of any rank into rows; for a
    /// matrix it is the shape. Throws Error.
    std::function<MatrixPtr(const Weight&, Extent)> open;

    [[nodiscard]] uint64_t storedBytes() const;
    /// Sets `open` for a decoder that has rows of its own.
    void decodeWith(std::function<MatrixPtr()> decoder);
    /// Makes it an unquantized tensor: its first part, as that is.
    void bePlain();
    /// Throws the Error for a variant that is not decoded.
    [[noreturn]] void refuse(std::string_view variant) const;
};

} // namespace ql
