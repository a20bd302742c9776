#include "engine/formats/parts/code_rows.h"

#include "engine/formats/parts/code_rows_kernel.h"
#include "engine/formats/parts/groups.h"
#include "engine/formats/parts/small_floats.h"
#include "engine/matrix/block_matrix.h"
#include "engine/matrix/decoded_part.h"
#include "engine/matrix/held.h"

namespace ql {
namespace {

constexpr Rect kWholeTable{0, 0, 1, 16};

class ScaledCodesMatrix final : public BlockMatrix {
public:
    explicit ScaledCodesMatrix(const ScaledCodes& layer)
        : m_layer(layer), m_extent(layer.codes.extent), m_plan(layer.codes.packing, m_extent.cols),
          m_groups{m_extent.cols, layer.block.cols, layer.groupIndex}, m_groupsInOrder(m_groups.inOrder()),
          m_bankRows(layer.bankRows > 0 ? layer.bankRows : m_extent.rows) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }
    [[nodiscard]] Extent grain() const override { return {1, kMaxLanes}; }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        const CodeRowsTask task = prepare(blocksAround({row, col, 1, 1}), slab);
        const auto cellOf = [&](Tile cells, float absent) {
            return cells.data == nullptr ? absent : cells.data[task.cellColumns[col] - task.cells.col];
        };
        return Coding{cellOf(task.scales, 1), cellOf(task.zeros, 0), cellOf(task.offsets, 0)};
    }

private:
    struct Memory {
        DecodedPart table;
        DecodedPart scales;
        DecodedPart zeros;
        DecodedPart offsets;
        std::vector<int32_t> cellRows;
        std::vector<int32_t> shuffledGroups;
    };

    [[nodiscard]] int64_t cellRowOf(int64_t row) const {
        return row / m_bankRows * ceilDiv(m_bankRows, m_layer.block.rows) + row % m_bankRows / m_layer.block.rows;
    }

    [[nodiscard]] Rect cellsOf(const Rect& rect) const {
        const auto [first, count] = m_groups.rangeOf(rect.col, rect.cols);
        const int64_t top = cellRowOf(rect.row);
        return {top, first, cellRowOf(rect.endRow() - 1) + 1 - top, count};
    }

    [[nodiscard]] ByteWindow codeWindow(const Rect& rect) const {
        const auto byteOf = [&](int64_t col) { return m_plan.firstByte[static_cast<size_t>(ceilDiv(col, kMaxLanes))]; };
        const int64_t pitch = static_cast<int64_t>(m_layer.codes.tensor->byteSize) / m_extent.rows;
        // The last code before a word's unused bits may end within the next columns' first byte.
        const int64_t shared = m_layer.codes.packing.order == Packing::Order::WithinWords ? 1 : 0;
        const int64_t end = std::min(byteOf(rect.endCol()) + shared, pitch);
        return {m_layer.codes.tensor, pitch, {rect.row, byteOf(rect.col), rect.rows, end - byteOf(rect.col)}};
    }

    void appendBlockWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(codeWindow(rect));
        for (const MatrixPtr* cells : {&m_layer.scales, &m_layer.zeros, &m_layer.offsets}) {
            if (*cells)
                (*cells)->appendWindows(cellsOf(rect), windows);
        }
        if (m_layer.codes.table)
            m_layer.codes.table->appendWindows(kWholeTable, windows);
        m_groups.appendWindows(windows);
    }

    CodeRowsTask prepare(const Rect& rect, Slab& slab) const {
        auto& memory = slab.derived<Memory>(this);
        if (m_groups.index != nullptr && memory.shuffledGroups.empty())
            memory.shuffledGroups = m_groups.ofEachInput(slab);
        memory.cellRows.resize(static_cast<size_t>(rect.rows));
        int64_t inBank = rect.row % m_bankRows;
        int64_t inBlock = inBank % m_layer.block.rows;
        for (int32_t cellRow = 0; int32_t& ofRow : memory.cellRows) {
            ofRow = cellRow;
            inBank = inBank + 1 == m_bankRows ? 0 : inBank + 1;
            inBlock = inBank == 0 || inBlock + 1 == m_layer.block.rows ? 0 : inBlock + 1;
            cellRow += inBlock == 0 ? 1 : 0;
        }
        const Rect cells = cellsOf(rect);
        const auto read = [&](DecodedPart& part, const MatrixPtr& matrix, const Rect& wanted) {
            return matrix ? part.of(*matrix, wanted, slab) : Tile();
        };
        return {&m_layer,
                &m_plan,
                rect,
                slab.view(codeWindow(rect)),
                read(memory.table, m_layer.codes.table, kWholeTable).data,
                memory.cellRows.data(),
                (m_groups.index != nullptr ? memory.shuffledGroups : m_groupsInOrder).data(),
                cells,
                read(memory.scales, m_layer.scales, cells),
                read(memory.zeros, m_layer.zeros, cells),
                read(memory.offsets, m_layer.offsets, cells)};
    }

    void decodeBlocks(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        decodeCodeRows(prepare(rect, slab), out, codes.next);
        codes.next += rect.area();
    }

    ScaledCodes m_layer;
    Extent m_extent;
    ColumnPlan m_plan;
    Groups m_groups;
    std::vector<int32_t> m_groupsInOrder;
    int64_t m_bankRows;
};

} // namespace

CodeRows CodeRows::ofFloat4(const StoredTensor& tensor, Extent extent, Packing::Order order) {
    static const MatrixPtr levels = [] {
        std::vector<float> values;
        for (const int8_t twice : kTwiceE2m1)
            values.push_back(static_cast<float>(twice) / 2);
        return held(std::move(values));
    }();
    return {.tensor = &tensor, .extent = extent, .packing = {4, order}, .table = levels};
}

MatrixPtr ScaledCodes::operator()() const {
    return std::make_shared<ScaledCodesMatrix>(*this);
}

} // namespace ql
