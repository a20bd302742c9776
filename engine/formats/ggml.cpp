// The block types of GGUF files. parts/ggml_blocks.cpp decodes whole blocks; this serves any rectangle of them.

#include "engine/core/text.h"
#include "engine/formats/format.h"
#include "engine/formats/parts/ggml_blocks.h"

#include <cstring>

namespace ql {
namespace {

class GgmlMatrix final : public Matrix {
public:
    /// `factors` is null, or holds one F32 for each equal share of the rows.
    GgmlMatrix(const StoredTensor& tensor, const StoredTensor* factors, Extent extent)
        : m_tensor(tensor), m_factors(factors), m_type(*tensor.block), m_codec(codecOf(m_type)), m_extent(extent) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }
    [[nodiscard]] Extent grain() const override { return {1, m_type.values}; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(blocksOf(rect)));
        if (m_factors != nullptr)
            windows.push_back(factorWindow());
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        const Rect blocks = blocksOf(rect);
        const ByteRows in = slab.view(windowOf(blocks));
        if (blocks.cols * m_type.values == rect.cols)
            m_codec.decode({in, rect.rows, blocks.cols, out, codes.next});
        else
            decodeAndCut(rect, in, slab, out, codes.next);
        codes.next += m_codec.scheme.codeCount > 0 ? rect.area() : 0;
        for (int64_t row = 0; m_factors != nullptr && row < rect.rows; ++row) {
            const float factor = factorOf(rect.row + row, slab);
            std::for_each_n(out.row(row), rect.cols, [factor](float& value) { value *= factor; });
        }
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        const auto size = static_cast<size_t>(m_type.values);
        std::vector<float> values(size);
        std::vector<uint8_t> codes(size);
        std::vector<Coding> codings(size / kGgmlGroup);
        m_codec.decode(
            {slab.view(windowOf(blocksOf({row, col, 1, 1}))), 1, 1, {values.data(), 0}, codes.data(), codings.data()});
        Coding found = codings[static_cast<size_t>(col % m_type.values / kGgmlGroup)];
        found.scale *= m_factors != nullptr ? factorOf(row, slab) : 1;
        return found;
    }

private:
    struct Scratch {
        Buffer<float> values;
        Buffer<uint8_t> codes;
    };

    [[nodiscard]] Rect blocksOf(const Rect& rect) const {
        const int64_t first = rect.col / m_type.values;
        return {rect.row, first, rect.rows, ceilDiv(rect.endCol(), m_type.values) - first};
    }
    [[nodiscard]] ByteWindow windowOf(const Rect& blocks) const {
        return {&m_tensor,
                m_extent.cols / m_type.values * m_type.bytes,
                {blocks.row, blocks.col * m_type.bytes, blocks.rows, blocks.cols * m_type.bytes}};
    }
    [[nodiscard]] ByteWindow factorWindow() const {
        const int64_t count = elementCount(m_factors->shape);
        return ByteWindow::ofElements(*m_factors, count, {0, 0, 1, count});
    }
    [[nodiscard]] float factorOf(int64_t row, const Slab& slab) const {
        float factor = 0;
        std::memcpy(&factor, slab.view(factorWindow()).data + row * elementCount(m_factors->shape) / m_extent.rows * 4,
                    sizeof factor);
        return factor;
    }

    void decodeAndCut(const Rect& rect, ByteRows in, Slab& slab, Tile out, uint8_t* codes) const {
        const Rect blocks = blocksOf(rect);
        const int64_t width = blocks.cols * m_type.values;
        auto& scratch = slab.derived<Scratch>(this);
        const Tile whole{scratch.values.reserve(static_cast<size_t>(rect.rows * width)), width};
        m_codec.decode(
            {in, rect.rows, blocks.cols, whole, scratch.codes.reserve(static_cast<size_t>(rect.rows * width))});
        const int64_t skipped = rect.col % m_type.values;
        for (int64_t row = 0; row < rect.rows; ++row) {
            std::copy_n(whole.row(row) + skipped, rect.cols, out.row(row));
            std::copy_n(scratch.codes.data() + row * width + skipped, rect.cols, codes + row * rect.cols);
        }
    }

    const StoredTensor& m_tensor;
    const StoredTensor* m_factors;
    const BlockType& m_type;
    BlockCodec m_codec;
    Extent m_extent;
};

void checkFactors(const StoredTensor& factors, const StoredTensor& tensor, const Checkpoint& checkpoint) {
    if (checkpoint.config.modelType == "gemma4" && contains(tensor.name, "ffn_down_exps"))
        throw factors.error("in Gemma 4 this may be the router's scale or NVFP4's, and nothing says which",
                            Error::Kind::Unsupported);
    const int64_t count = elementCount(factors.shape);
    if (factors.dtype != DType::F32 || (count != 1 && count != tensor.shape.front()))
        throw factors.error("expected one F32 factor, or one per expert");
}

} // namespace

void claimGgml(Claims& claims) {
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (tensor.block == nullptr || !claims.isFree(tensor))
            continue;
        // A model converted from an NVFP4 checkpoint keeps that format's second scale.
        const std::string_view layer = withoutSuffix(tensor.name, ".weight");
        const bool isNvfp4 = tensor.block->name == "NVFP4";
        const StoredTensor* factors = isNvfp4 ? claims.findFree(layer, "scale") : nullptr;
        claims.add(tensor.name, {&tensor, factors, isNvfp4 ? claims.findFree(layer, "input_scale") : nullptr},
                   [&](Weight& weight) {
                       weight.shape = tensor.shape;
                       weight.scheme = codecOf(*tensor.block).scheme;
                       if (factors != nullptr)
                           checkFactors(*factors, tensor, claims.checkpoint());
                       weight.open = [&tensor, factors](const Weight& /*self*/, Extent extent) {
                           if (extent.cols % tensor.block->values != 0)
                               throw tensor.error("its blocks do not fit the rows that it is compared in",
                                                  Error::Kind::Unsupported);
                           return std::make_shared<GgmlMatrix>(tensor, factors, extent);
                       };
                   });
    }
}

} // namespace ql
