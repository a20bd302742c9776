#include "engine/formats/parts/code_rows_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/code_rows_kernel.cpp"
#include <hwy/foreach_target.h>

#include "engine/formats/parts/small_floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

constexpr int32_t kLanes = hn::MaxLanes(Lanes<float>());

/// `table[index]`. A gather costs about as much as shuffling eight vectors.
HWY_INLINE Vector<float> lookUp(const float* table, int64_t size, Vector<int32_t> index) {
    const Lanes<int32_t> d;
    if (size > 8 * kLanes)
        return hn::GatherIndex(Lanes<float>(), table, index);
    const auto lanes = hn::And(index, hn::Set(d, kLanes - 1));
    auto found = pickLanes(table, lanes);
    for (int32_t first = kLanes; first < size; first += kLanes) {
        found = hn::IfThenElse(hn::RebindMask(Lanes<float>(), hn::Lt(index, hn::Set(d, first))), found,
                               pickLanes(table + first, lanes));
    }
    return found;
}

struct IntegerLevels {
    int lowest;

    HWY_INLINE Vector<float> operator()(Vector<int32_t> code) const {
        return hn::ConvertTo(Lanes<float>(), hn::Add(code, hn::Set(Lanes<int32_t>(), lowest)));
    }
};

struct TableLevels {
    const float* table;

    HWY_INLINE Vector<float> operator()(Vector<int32_t> code) const { return lookUp(table, 16, code); }
};

/// The cells of one vector of columns. Unless they are shuffled, they lie within one vector too.
template <bool kIsShuffled>
HWY_INLINE Vector<float> cellsOf(const float* cells, const int32_t* columns, const Rect& range) {
    const Lanes<int32_t> d;
    if constexpr (kIsShuffled)
        return lookUp(cells, range.cols, hn::LoadU(d, columns));
    else
        return pickLanes(cells + (*columns - range.col), hn::Sub(hn::LoadU(d, columns), hn::Set(d, *columns)));
}

// The arguments are copies so that stores through `codes`, which may alias anything, do not force them to be reloaded.
template <bool kIsShuffled, class Levels>
HWY_NOINLINE void decodeWith(const Levels levels, const CodeRowsTask task, Tile out, uint8_t* codes) {
    const Lanes<float> d;
    const Lanes<uint32_t> dWords;
    const Lanes<uint8_t> dBytes;
    constexpr int64_t kPrefetchRows = 16;
    const CodeRows& stored = task.layer->codes;
    const auto mask = hn::Set(dWords, (1U << stored.packing.bits) - 1);
    const auto flip = hn::Set(dWords, stored.isTwosComplement ? 1U << (stored.packing.bits - 1) : 0);
    const int32_t* firstByte = task.plan->firstByte.data() + task.rect.col / kMaxLanes;
    const int32_t firstOfRect = *firstByte;
    const uint32_t* shuffles = task.plan->bytes.data() + task.rect.col;
    const uint32_t* shifts = task.plan->shifts.data() + task.rect.col;
    const int32_t* columns = task.cellColumns + task.rect.col;
    for (int64_t row = 0; row < task.rect.rows; ++row, codes += task.rect.cols) {
        const auto* bytes = reinterpret_cast<const uint8_t*>(task.bytes.row(row));
        __builtin_prefetch(bytes + kPrefetchRows * task.bytes.stride);
        const float* scales = task.scales.row(task.cellRows[row]);
        const float* zeros = task.zeros.row(task.cellRows[row]);
        const float* offsets = task.offsets.row(task.cellRows[row]);
        float* values = out.row(row);
        for (int64_t col = 0; col < task.rect.cols; col += kLanes) {
            const auto near = hn::LoadDup128(dBytes, bytes + (firstByte[col >> 4] - firstOfRect));
            const auto pairs = hn::BitCast(dWords, hn::TableLookupBytes(near, loadBytes(dBytes, shuffles + col)));
            const auto code = hn::Xor(hn::And(hn::Shr(pairs, hn::LoadU(dWords, shifts + col)), mask), flip);
            hn::StoreU(hn::U8FromU32(code), hn::Rebind<uint8_t, Lanes<float>>(), codes + col);
            auto value = levels(hn::BitCast(Lanes<int32_t>(), code));
            if (zeros != nullptr)
                value = hn::Sub(value, cellsOf<kIsShuffled>(zeros, columns + col, task.cells));
            if (scales != nullptr)
                value = hn::Mul(value, cellsOf<kIsShuffled>(scales, columns + col, task.cells));
            if (offsets != nullptr)
                value = hn::Add(value, cellsOf<kIsShuffled>(offsets, columns + col, task.cells));
            hn::StoreU(value, d, values + col);
        }
    }
}

void roundToInt8(Tile tile, Extent extent) {
    const Lanes<float> d;
    for (int64_t row = 0; row < extent.rows; ++row) {
        for (float* at = tile.row(row); at < tile.row(row) + extent.cols; at += kLanes) {
            // Not Min and Max, which would hide NaN.
            const auto value = hn::Round(hn::LoadU(d, at));
            const auto limit = hn::Set(d, 127.0F);
            hn::StoreU(hn::IfThenElse(hn::Gt(hn::Abs(value), limit), hn::CopySignToAbs(limit, value), value), d, at);
        }
    }
}

template <class Levels>
void decodeLevels(const Levels& levels, const CodeRowsTask& task, Tile out, uint8_t* codes) {
    if (task.layer->groupIndex != nullptr)
        decodeWith<true>(levels, task, out, codes);
    else
        decodeWith<false>(levels, task, out, codes);
}

void decodeTask(const CodeRowsTask& task, Tile out, uint8_t* codes) {
    const CodeRows& stored = task.layer->codes;
    if (stored.floatType)
        decodeLevels(Float8Values(*stored.floatType), task, out, codes);
    else if (stored.table)
        decodeLevels(TableLevels{task.table}, task, out, codes);
    else
        decodeLevels(IntegerLevels{stored.lowest}, task, out, codes);
    if (task.layer->roundsToInt8)
        roundToInt8(out, {task.rect.rows, task.rect.cols});
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(decodeTask);

static_assert(kMaxLanes == 16, "a plan has an entry for every 16 columns");

ColumnPlan::ColumnPlan(Packing packing, int64_t cols)
    : bytes(static_cast<size_t>(roundUp(cols, kMaxLanes))), shifts(bytes.size()) {
    for (size_t col = 0; col < bytes.size(); ++col) {
        const int64_t bit = packing.firstBitOf(static_cast<int64_t>(col));
        if (col % kMaxLanes == 0)
            firstByte.push_back(static_cast<int32_t>(bit / 8));
        const auto byte = static_cast<uint32_t>(bit / 8 - firstByte.back());
        bytes[col] = byte | std::min(byte + 1, 15U) << 8;
        shifts[col] = static_cast<uint32_t>(bit % 8);
    }
    firstByte.push_back(static_cast<int32_t>(packing.firstBitOf(std::ssize(bytes)) / 8));
}

void decodeCodeRows(const CodeRowsTask& task, Tile out, uint8_t* codes) {
    HWY_DYNAMIC_DISPATCH(decodeTask)(task, out, codes);
}

} // namespace ql
#endif
