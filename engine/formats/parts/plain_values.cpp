#include "engine/formats/parts/plain_values.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/plain_values.cpp"
#include <hwy/foreach_target.h>

#include "engine/formats/parts/half-inl.h"
#include "engine/formats/parts/small_floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

HWY_INLINE Vector<uint32_t> loadWidened(const std::byte* bytes) {
    return hn::PromoteTo(Lanes<uint32_t>(), loadBytes(hn::Rebind<uint16_t, Lanes<float>>(), bytes));
}

struct FromBf16 {
    static constexpr int64_t kBytes = 2;
    static HWY_INLINE Vector<float> load(const std::byte* bytes) {
        return hn::BitCast(Lanes<float>(), hn::ShiftLeft<16>(loadWidened(bytes)));
    }
};

struct FromF16 {
    static constexpr int64_t kBytes = 2;
    static HWY_INLINE Vector<float> load(const std::byte* bytes) { return loadHalves(Lanes<float>(), bytes); }
};

struct FromF32 {
    static constexpr int64_t kBytes = 4;
    static HWY_INLINE Vector<float> load(const std::byte* bytes) { return loadBytes(Lanes<float>(), bytes); }
};

struct FromFloat8 {
    static constexpr int64_t kBytes = 1;
    Float8Values values;

    [[nodiscard]] HWY_INLINE Vector<float> load(const std::byte* bytes) const {
        return values(hn::PromoteTo(Lanes<int32_t>(), loadBytes(hn::Rebind<uint8_t, Lanes<float>>(), bytes)));
    }
};

template <class From>
void convertVectors(ByteRows in, Extent extent, Tile out, const From from = {}) {
    const Lanes<float> d;
    for (int64_t row = 0; row < extent.rows; ++row) {
        const std::byte* source = in.row(row);
        float* target = out.row(row);
        // A tile's rows are too short and too far apart for the processor to foresee the next.
        for (int64_t byte = 0; byte < extent.cols * From::kBytes; byte += 64)
            __builtin_prefetch(source + 2 * in.stride + byte);
        _Pragma("GCC unroll 4") for (int64_t col = 0; col < extent.cols; col += hn::MaxLanes(d))
            hn::StoreU(from.load(source + col * From::kBytes), d, target + col);
    }
}

template <class T>
void convertScalars(ByteRows in, Extent extent, Tile out) {
    for (int64_t row = 0; row < extent.rows; ++row) {
        const std::byte* source = in.row(row);
        float* HWY_RESTRICT target = out.row(row);
        for (int64_t col = 0; col < extent.cols; ++col) {
            T value;
            std::memcpy(&value, source + col * static_cast<int64_t>(sizeof(T)), sizeof(T));
            target[col] = static_cast<float>(value);
        }
    }
}

void convertRows(DType type, ByteRows in, Extent extent, Tile out) {
    switch (type) {
    case DType::BF16: convertVectors<FromBf16>(in, extent, out); break;
    case DType::F16: convertVectors<FromF16>(in, extent, out); break;
    case DType::F32: convertVectors<FromF32>(in, extent, out); break;
    case DType::F64: convertScalars<double>(in, extent, out); break;
    case DType::Bool:
    case DType::U8: convertScalars<uint8_t>(in, extent, out); break;
    case DType::I8: convertScalars<int8_t>(in, extent, out); break;
    case DType::U16: convertScalars<uint16_t>(in, extent, out); break;
    case DType::I16: convertScalars<int16_t>(in, extent, out); break;
    case DType::U32: convertScalars<uint32_t>(in, extent, out); break;
    case DType::I32: convertScalars<int32_t>(in, extent, out); break;
    case DType::U64: convertScalars<uint64_t>(in, extent, out); break;
    case DType::I64: convertScalars<int64_t>(in, extent, out); break;
    default: convertVectors(in, extent, out, FromFloat8{Float8Values(type)});
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(convertRows);

void convertToFloat(DType type, ByteRows in, Extent extent, Tile out) {
    HWY_DYNAMIC_DISPATCH(convertRows)(type, in, extent, out);
}

std::array<float, 256> float8Values(DType type) {
    std::array<std::byte, 256> codes{};
    for (size_t code = 0; code < codes.size(); ++code)
        codes[code] = static_cast<std::byte>(code);
    std::array<float, 256> values{};
    convertToFloat(type, {codes.data()}, {1, 256}, {values.data()});
    return values;
}

} // namespace ql
#endif
