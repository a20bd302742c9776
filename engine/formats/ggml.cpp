// The block types of GGUF files. parts/ggml_blocks.cpp decodes the blocks themselves.

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/ggml_blocks.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/block_matrix.h"
#include "engine/matrix/scaled.h"

namespace ql {
namespace {

class GgmlMatrix final : public BlockMatrix {
public:
    GgmlMatrix(const StoredTensor& tensor, Extent extent)
        : m_tensor(tensor), m_type(*tensor.block), m_codec(codecOf(m_type)), m_extent(extent) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }
    [[nodiscard]] Extent grain() const override { return {1, m_type.values}; }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        const auto size = static_cast<size_t>(m_type.values);
        std::vector<float> values(size);
        std::vector<uint8_t> codes(size);
        std::vector<Coding> codings(size / kGgmlGroup);
        m_codec.decode({slab.view(windowOf({row, col, 1, 1})), 1, 1, {values.data(), 0}, codes.data(), codings.data()});
        return codings[static_cast<size_t>(col % m_type.values / kGgmlGroup)];
    }

private:
    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        const Rect blocks = rect.inBlocksOf(grain());
        return {&m_tensor,
                m_extent.cols / m_type.values * m_type.bytes,
                {blocks.row, blocks.col * m_type.bytes, blocks.rows, blocks.cols * m_type.bytes}};
    }

    void appendBlockWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(rect));
    }

    void decodeBlocks(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        m_codec.decode({slab.view(windowOf(rect)), rect.rows, rect.cols / m_type.values, out, codes.next});
        codes.next += m_codec.scheme.codeCount > 0 ? rect.area() : 0;
    }

    const StoredTensor& m_tensor;
    const BlockType& m_type;
    BlockCodec m_codec;
    Extent m_extent;
};

void checkFactors(const StoredTensor& factors, const StoredTensor& tensor, const Checkpoint& checkpoint) {
    if (checkpoint.config.modelType == "gemma4" && contains(tensor.name, "ffn_down_exps"))
        throw factors.error("in Gemma 4 this may be the router's scale or NVFP4's, and nothing says which",
                            Error::Kind::Unsupported);
    const int64_t count = elementCount(factors.shape);
    if (factors.dtype != DType::F32 || (count != 1 && (tensor.shape.size() < 2 || count != tensor.shape.front())))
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
                       weight.keepsLayout = true;
                       weight.scheme = codecOf(*tensor.block).scheme;
                       if (factors != nullptr)
                           checkFactors(*factors, tensor, claims.checkpoint());
                       weight.open = [&tensor, factors](const Weight& /*self*/, Extent extent) {
                           if (extent.cols % tensor.block->values != 0)
                               throw tensor.error("its blocks do not fit the rows that it is compared in",
                                                  Error::Kind::Unsupported);
                           const MatrixPtr matrix = std::make_shared<GgmlMatrix>(tensor, extent);
                           return factors != nullptr ? rowsTimes(matrix, plainRow(*factors)) : matrix;
                       };
                   });
    }
}

} // namespace ql
