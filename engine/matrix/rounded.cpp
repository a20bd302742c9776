#include "engine/matrix/rounded.h"

#include "engine/matrix/decoded_part.h"
#include "engine/matrix/wrapper.h"

#include <bit>
#include <cmath>
#include <map>

namespace ql {
namespace {

/// The nearest whole number, for magnitudes below 2^22: the sum has no bits for a fraction. Unlike std::nearbyint it is
/// no call into a library.
float nearestWhole(float value) {
    constexpr float kNoFraction = 0x1.8p23F;
    return value + kNoFraction - kNoFraction;
}

class RoundedToGrid final : public Wrapper {
public:
    RoundedToGrid(MatrixPtr matrix, int bits, int64_t groupLength)
        : Wrapper(matrix), m_source(std::move(matrix)), m_stepsToPeak(std::ldexp(1.0F, bits - 1)),
          m_groupLength(groupLength) {}

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_source->appendWindows(wholeGroupsOf(rect), windows);
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        // The tiles of a strip share this, where a group is wider than a tile.
        const Rect groups = wholeGroupsOf(rect);
        const Tile values = slab.derived<DecodedPart>(this).of(*m_source, groups, slab);
        auto& peaks = slab.derived<Peaks>(this);
        if (peaks.rect != groups)
            peaks = {groups, peaksOf(values, groups)};
        auto peak = peaks.values.begin();
        for (int64_t row = 0; row < rect.rows; ++row) {
            for (int64_t first = groups.col; first < groups.endCol(); first += m_groupLength) {
                const float step = std::max(*peak++ / m_stepsToPeak, std::numeric_limits<float>::min());
                const int64_t end = std::min(first + m_groupLength, rect.endCol());
                for (int64_t col = std::max(first, rect.col); col < end; ++col)
                    out.row(row)[col - rect.col] = nearestWhole(values.row(row)[col - groups.col] / step) * step;
            }
        }
    }

private:
    struct Peaks {
        Rect rect;
        std::vector<float> values; ///< row by row
    };

    [[nodiscard]] Rect wholeGroupsOf(const Rect& rect) const {
        const Rect groups = rect.inBlocksOf({1, m_groupLength});
        return Rect{rect.row, groups.col * m_groupLength, rect.rows, groups.cols * m_groupLength}.clippedTo(
            Rect::covering(extent()));
    }

    [[nodiscard]] std::vector<float> peaksOf(Tile values, const Rect& groups) const {
        std::vector<float> peaks;
        for (int64_t row = 0; row < groups.rows; ++row) {
            for (int64_t first = 0; first < groups.cols; first += m_groupLength) {
                float peak = 0;
                for (int64_t col = first; col < std::min(first + m_groupLength, groups.cols); ++col)
                    peak = std::max(peak, std::abs(values.row(row)[col]));
                peaks.push_back(peak);
            }
        }
        return peaks;
    }

    MatrixPtr m_source;
    float m_stepsToPeak;
    int64_t m_groupLength;
};

class RoundedToMantissa final : public Wrapper {
public:
    RoundedToMantissa(MatrixPtr matrix, int mantissaBits)
        : Wrapper(std::move(matrix)), m_lastPlace(1U << (kFloatMantissaBits - mantissaBits)) {}

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        Wrapper::decode(rect, slab, out, codes);
        for (int64_t row = 0; row < rect.rows; ++row) {
            for (float& value : std::span(out.row(row), static_cast<size_t>(rect.cols)))
                value = std::bit_cast<float>((std::bit_cast<uint32_t>(value) + m_lastPlace / 2) & ~(m_lastPlace - 1));
        }
    }

    static constexpr int kFloatMantissaBits = 23;

private:
    uint32_t m_lastPlace;
};

} // namespace

MatrixPtr roundedToGrid(MatrixPtr matrix, int bits, int64_t groupLength) {
    return std::make_shared<RoundedToGrid>(std::move(matrix), bits, groupLength);
}

MatrixPtr roundedToMantissa(MatrixPtr matrix, int mantissaBits) {
    if (mantissaBits >= RoundedToMantissa::kFloatMantissaBits)
        return matrix;
    return std::make_shared<RoundedToMantissa>(std::move(matrix), mantissaBits);
}

} // namespace ql
