#include "engine/formats/parts/trellis.h"

#include "engine/matrix/block_matrix.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/trellis.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

constexpr Lanes<float> kFloats;
constexpr Lanes<uint32_t> kWords;

/// The half in the top of each word. The codebooks make normal numbers only.
HWY_INLINE Vector<float> topHalf(Vector<uint32_t> word) {
    const auto magnitude = hn::ShiftRight<3>(hn::And(word, hn::Set(kWords, 0x7FFF0000)));
    const auto sign = hn::And(word, hn::Set(kWords, 0x80000000));
    return hn::BitCast(kFloats, hn::Or(hn::Add(magnitude, hn::Set(kWords, 112 << 23)), sign));
}

HWY_INLINE Vector<float> sumOfHalves(Vector<uint32_t> hash) {
    const auto pair = hn::Xor(hn::And(hash, hn::Set(kWords, 0x8FFF8FFF)), hn::Set(kWords, 0x3B603B60));
    return hn::Add(topHalf(hn::ShiftLeft<16>(pair)), topHalf(pair));
}

HWY_INLINE Vector<float> sumOfBytes(Vector<uint32_t> hash) {
    const auto even = hn::Set(kWords, 0x00FF00FF);
    const auto pairs = hn::Add(hn::And(hash, even), hn::And(hn::ShiftRight<8>(hash), even));
    const auto sum = hn::And(hn::Add(pairs, hn::ShiftRight<16>(pairs)), hn::Set(kWords, 0xFFFF));
    const auto biased = hn::ConvertTo(kFloats, hn::BitCast(Lanes<int32_t>(), hn::Add(sum, hn::Set(kWords, 1024))));
    return hn::Sub(hn::Mul(biased, hn::Set(kFloats, 0.00676727294921875F)), hn::Set(kFloats, 10.3828125F)); // exact
}

/// To nearest even. Values below the normal range of a half have few enough bits as they are.
HWY_INLINE Vector<float> roundedToHalf(Vector<float> value) {
    const auto bits = hn::BitCast(kWords, value);
    const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(kWords, 1));
    return hn::BitCast(kFloats,
                       hn::And(hn::Add(hn::Add(bits, odd), hn::Set(kWords, 0xFFF)), hn::Set(kWords, ~0x1FFFU)));
}

HWY_INLINE Vector<float> valueOfState(Vector<uint32_t> state, Trellis::Codebook codebook) {
    if (codebook == Trellis::Codebook::Mcg)
        return sumOfHalves(hn::Mul(state, hn::Set(kWords, Trellis::kMcgMultiplier)));
    if (codebook == Trellis::Codebook::Mul1)
        return sumOfBytes(hn::Mul(state, hn::Set(kWords, Trellis::kMul1Multiplier)));
    return sumOfHalves(hn::Add(hn::Mul(state, hn::Set(kWords, 89226354)), hn::Set(kWords, 64248484)));
}

/// `firstBits` has the lowest bit of each value's window, in a string whose words are in rising order.
void decodeTiles(const Trellis layout, const uint32_t* firstBits, ByteRows in, Extent tiles, Tile out) {
    constexpr int64_t kSide = Trellis::kSide;
    const auto words = static_cast<size_t>(layout.words);
    const int64_t tileBytes = 4 * layout.words;
    std::array<uint32_t, 8 * 8 + kMaxLanes> string{};
    for (int64_t tile = 0; tile < tiles.area(); ++tile) {
        const int64_t down = layout.isInputMajor ? tile % tiles.rows : tile / tiles.cols;
        const int64_t across = layout.isInputMajor ? tile / tiles.rows : tile % tiles.cols;
        std::memcpy(string.data(),
                    layout.isInputMajor ? in.row(across) + down * tileBytes : in.row(down) + across * tileBytes,
                    static_cast<size_t>(tileBytes));
        if (layout.startsAtFirstWord)
            std::reverse(string.begin(), string.begin() + words);
        string[words] = string[0];
        float* corner = out.row(down * kSide) + across * kSide;
        for (int64_t i = 0; i < kSide * kSide; i += hn::MaxLanes(kFloats)) {
            const auto bit = hn::LoadU(kWords, firstBits + i);
            const uint32_t lowestWord = firstBits[i + hn::MaxLanes(kFloats) - 1] / 32;
            const auto word =
                hn::BitCast(Lanes<int32_t>(), hn::Sub(hn::ShiftRight<5>(bit), hn::Set(kWords, lowestWord)));
            const auto low = hn::Shr(pickLanes(&string[lowestWord], word), hn::And(bit, hn::Set(kWords, 31)));
            const auto high = hn::Shl(pickLanes(&string[lowestWord + 1], word), hn::AndNot(bit, hn::Set(kWords, 31)));
            const auto state = hn::And(hn::Or(low, hn::Add(high, high)), hn::Set(kWords, 0xFFFF));
            const auto value = valueOfState(state, layout.codebook);
            hn::StoreU(layout.roundsToHalf ? roundedToHalf(value) : value, kFloats,
                       corner + (i >> 4) * out.stride + (i & 15));
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(decodeTiles);

class TrellisMatrix final : public BlockMatrix {
public:
    explicit TrellisMatrix(const Trellis& layout) : m_layout(layout) {
        for (int i = 0; i < 256; ++i)
            m_firstBits[static_cast<size_t>(i)] =
                static_cast<uint32_t>(32 * layout.words - (layout.stepOf(i / 16, i % 16) + 1) * layout.words / 8);
    }

    [[nodiscard]] Extent extent() const override { return m_layout.extent; }
    [[nodiscard]] Extent grain() const override { return {Trellis::kSide, Trellis::kSide}; }

private:
    [[nodiscard]] ByteWindow windowOf(const Rect& blocks) const {
        const int64_t tileBytes = 4 * m_layout.words;
        const Rect tiles = (m_layout.isInputMajor ? blocks.transposed() : blocks).inBlocksOf(grain());
        const int64_t width = m_layout.isInputMajor ? m_layout.extent.rows : m_layout.extent.cols;
        return {m_layout.tensor,
                width / Trellis::kSide * tileBytes,
                {tiles.row, tiles.col * tileBytes, tiles.rows, tiles.cols * tileBytes}};
    }

    void appendBlockWindows(const Rect& blocks, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(blocks));
    }

    void decodeBlocks(const Rect& blocks, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        const Extent tiles{blocks.rows / Trellis::kSide, blocks.cols / Trellis::kSide};
        HWY_DYNAMIC_DISPATCH(decodeTiles)(m_layout, m_firstBits.data(), slab.view(windowOf(blocks)), tiles, out);
    }

    Trellis m_layout;
    std::array<uint32_t, 256> m_firstBits{};
};

} // namespace

MatrixPtr Trellis::operator()() const {
    return std::make_shared<TrellisMatrix>(*this);
}

} // namespace ql
#endif
