#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Consecutive rows of one source.
struct RowRun {
    size_t source = 0;
    int64_t first = 0;
    int64_t count = 0;
};

/// The rows of `runs`, one after another: any slice, join or reordering. The sources must be equally wide.
/// For columns, transpose before and after.
MatrixPtr gathered(std::vector<MatrixPtr> sources, const std::vector<RowRun>& runs);

/// Transposes each of `count` matrices that are stacked in `matrix`.
MatrixPtr eachTransposed(const MatrixPtr& matrix, int64_t count);

/// Lays every `count` consecutive rows end to end.
MatrixPtr rowsJoined(const MatrixPtr& matrix, int64_t count);

} // namespace ql
