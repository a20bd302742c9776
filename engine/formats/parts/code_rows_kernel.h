#pragma once

#include "engine/formats/parts/code_rows.h"

namespace ql {

/// How to pick each column's code out of a row, whatever the packing. kMaxLanes columns lie within 16 bytes.
struct ColumnPlan {
    std::vector<int32_t> firstByte; ///< of each kMaxLanes columns, and of the end
    std::vector<uint32_t> bytes;    ///< a shuffle of those 16 that puts the code into the lane's low half
    std::vector<uint32_t> shifts;

    ColumnPlan(Packing packing, int64_t cols);
};

/// One rectangle of ScaledCodes, with all that it needs in memory.
struct CodeRowsTask {
    const ScaledCodes* layer = nullptr;
    const ColumnPlan* plan = nullptr;
    Rect rect; ///< starts on a multiple of kMaxLanes columns
    ByteRows bytes;
    const float* table = nullptr;
    /// For each of the rectangle's rows its row of cells, and for each of the matrix's columns its column of cells.
    const int32_t* cellRows = nullptr;
    const int32_t* cellColumns = nullptr;
    Rect cells; ///< those that the three tiles hold
    Tile scales;
    Tile zeros;
    Tile offsets;
};

void decodeCodeRows(const CodeRowsTask& task, Tile out, uint8_t* codes);

} // namespace ql
