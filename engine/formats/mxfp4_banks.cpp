// gpt-oss's experts. For a bank X of E experts, N outputs and B blocks of 32 inputs:
//   X_blocks U8 [E, N, B, 16]   E2M1 codes, the even input in the low nibble
//   X_scales U8 [E, N, B]       E8M0

#include "engine/core/text.h"
#include "engine/formats/format.h"
#include "engine/formats/parts/small_floats.h"

namespace ql {
namespace {

constexpr int64_t kBlock = 32;

class Mxfp4Matrix final : public Matrix {
public:
    Mxfp4Matrix(const StoredTensor& codes, const StoredTensor& scales, Extent extent)
        : m_codes(codes), m_scales(scales), m_extent(extent) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.insert(windows.end(), {windowOf(m_codes, 2, rect), windowOf(m_scales, kBlock, rect)});
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        const ByteRows pairs = slab.view(windowOf(m_codes, 2, rect));
        const ByteRows scales = slab.view(windowOf(m_scales, kBlock, rect));
        for (int64_t row = 0; row < rect.rows; ++row) {
            for (int64_t col = rect.col; col < rect.endCol(); ++col) {
                const auto code =
                    static_cast<uint8_t>(pairs.row(row)[col / 2 - rect.col / 2] >> (col % 2 * 4) & std::byte{15});
                *codes.next++ = code;
                out.row(row)[col - rect.col] = 0.5F * static_cast<float>(kTwiceE2m1[code]) *
                                               scaleOf(scales.row(row)[col / kBlock - rect.col / kBlock]);
            }
        }
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        return Coding{scaleOf(*slab.view(windowOf(m_scales, kBlock, {row, col, 1, 1})).data)};
    }

private:
    [[nodiscard]] float scaleOf(std::byte exponent) const { return m_powers[static_cast<size_t>(exponent)]; }

    [[nodiscard]] ByteWindow windowOf(const StoredTensor& tensor, int64_t weightsPerByte, const Rect& rect) const {
        const int64_t first = rect.col / weightsPerByte;
        return ByteWindow::ofElements(tensor, m_extent.cols / weightsPerByte,
                                      {rect.row, first, rect.rows, ceilDiv(rect.endCol(), weightsPerByte) - first});
    }

    const StoredTensor& m_codes;
    const StoredTensor& m_scales;
    Extent m_extent;
    const std::array<float, 256>& m_powers = float8Values(DType::F8E8M0);
};

} // namespace

void claimMxfp4Banks(Claims& claims) {
    for (const StoredTensor& codes : claims.checkpoint().tensors) {
        const std::string bank(withoutSuffix(codes.name, "_blocks"));
        const StoredTensor* scales = bank == codes.name ? nullptr : claims.checkpoint().find(bank + "_scales");
        if (scales == nullptr || !claims.isFree(codes) || !claims.isFree(*scales))
            continue;
        claims.add(bank, {&codes, scales}, [&](Weight& weight) {
            weight.scheme = {.family = "MXFP4",
                             .quantized = true,
                             .bits = 4,
                             .codeCount = 16,
                             .endpointCodes = {7, 15},
                             .saturatedCodes = {7, 15}};
            Shape shape = scales->shape;
            shape.push_back(kBlock / 2);
            if (shape.size() != 4 || codes.shape != shape || codes.dtype != DType::U8 ||
                describe(scales->dtype).bytes != 1 || !codes.strides.empty() || !scales->strides.empty())
                throw codes.error(concat("blocks ", shapeText(codes.shape), " and scales ", shapeText(scales->shape),
                                         " are not a bank of MXFP4 experts"));
            weight.shape = {shape[0], shape[1], shape[2] * kBlock};
            weight.open = [&codes, scales](const Weight& /*self*/, Extent extent) {
                if (extent.cols % kBlock != 0)
                    throw codes.error("its blocks do not fit the rows that it is compared in",
                                      Error::Kind::Unsupported);
                return std::make_shared<Mxfp4Matrix>(codes, *scales, extent);
            };
        });
    }
}

} // namespace ql
