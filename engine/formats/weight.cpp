#include "engine/formats/weight.h"

#include "engine/core/text.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/gathered.h"
#include "engine/matrix/transposed.h"

namespace ql {

uint64_t Weight::storedBytes() const {
    uint64_t bytes = 0;
    for (const StoredTensor* part : parts)
        bytes += part->byteSize;
    return bytes;
}

void Weight::decodeWith(std::function<MatrixPtr()> decoder) {
    open = [decoder = std::move(decoder)](const Weight& self, Extent wanted) {
        MatrixPtr matrix = decoder();
        const Extent own = matrix->extent();
        if (own == wanted)
            return matrix;
        if (own.rows == 1 && wanted.cols == 1)
            return transposed(matrix);
        if (wanted.cols % own.cols != 0)
            self.refuse("cutting the rows of a packed layer");
        return rowsJoined(matrix, wanted.cols / own.cols);
    };
}

void Weight::bePlain() {
    const StoredTensor& tensor = *parts.front();
    shape = tensor.shape;
    scheme.family = lowerCase(describe(tensor.dtype).name);
    scheme.bits = 8 * describe(tensor.dtype).bytes;
    scheme.mantissaBits = mantissaBitsOf(tensor.dtype);
    open = [](const Weight& self, Extent extent) { return plainMatrix(*self.parts.front(), extent); };
}

void Weight::refuse(std::string_view variant) const {
    throw Error(parts.front()->file->name, name, concat(variant, " is not supported"), Error::Kind::Unsupported);
}

} // namespace ql
