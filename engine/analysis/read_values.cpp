#include "engine/analysis/read_values.h"

#include "engine/containers/reader.h"
#include "engine/matrix/decoded_part.h"

namespace ql {

std::vector<float> readValues(const Matrix& matrix, const Rect& rect, const std::stop_token& stop) {
    std::vector<ByteWindow> windows;
    matrix.appendWindows(rect, windows);
    Slab slab;
    Reader().load(windows, slab, stop);
    DecodedPart part;
    const Tile tile = part.of(matrix, rect, slab);
    std::vector<float> values;
    values.reserve(static_cast<size_t>(rect.rows * rect.cols));
    for (int64_t row = 0; row < rect.rows; ++row)
        values.insert(values.end(), tile.row(row), tile.row(row) + rect.cols);
    return values;
}

} // namespace ql
