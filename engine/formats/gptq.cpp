// The GPTQ layout of auto-round, AutoGPTQ and GPTQModel. For K inputs, N outputs, G groups and b bits:
//   qweight I32 [K*b/32, N]   each column is a bit stream of K codes
//   qzeros  I32 [G, N*b/32]   each row is a bit stream of N zero points
//   scales      [G, N]        may be negative
//   g_idx   I32 [K]           optional: the group of each input

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/bit_streams.h"
#include "engine/formats/parts/groups.h"
#include "engine/formats/parts/plain_values.h"
#include "engine/matrix/transposed.h"

#include <bit>
#include <cstring>
#include <variant>

namespace ql {
namespace {

/// "v1" stores each zero point minus one, so that 0 wraps around to a field of all ones. Its readers differ only there,
/// and each file is read as its producer's own reader does.
enum class ZeroPoints : uint8_t {
    AsTheyAre,       ///< v2
    PlusOne,         ///< v1 by auto-round and AutoGPTQ: all ones reads as 2^b
    PlusOneWithCarry ///< v1 by GPTQModel: all ones reads as 0, and repays what it borrowed from the next field
};

struct Parts {
    const StoredTensor* codes;
    const StoredTensor* zeros;
    const StoredTensor* scales;
    const StoredTensor* groupIndex;
};

/// The layer as it is stored: a row per input. Outputs then lie along vector lanes, so that shuffled groups cost
/// nothing.
class GptqMatrix final : public Matrix {
public:
    GptqMatrix(const Parts& parts, const Weight& weight, ZeroPoints zeroPoints)
        : m_parts(parts), m_extent{weight.shape.value()[1], weight.shape.value()[0]}, m_bits(weight.scheme.bits),
          m_groups{m_extent.rows, parts.scales->shape[0] == 1 ? m_extent.rows : weight.scheme.groupSize.value(),
                   parts.groupIndex},
          m_zeroPoints(zeroPoints) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        const Rect groups = groupsOf(rect);
        windows.insert(windows.end(), {codeWindow(rect), zeroWindow(groups), scaleWindow(groups)});
        m_groups.appendWindows(windows);
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        const GroupTable& table = prepare(rect, slab);
        const int32_t* groupOfRow = table.groupOfRow.data() + rect.row;
        decodeColumnStreams({slab.view(codeWindow(rect)), WordRange::ofFields(rect.row, rect.rows, m_bits).firstBit,
                             m_bits, groupOfRow, table.scales, table.zeros},
                            {rect.rows, rect.cols}, out, codes);
        for (int64_t row = 0; table.hasWrapped && row < rect.rows; ++row)
            codes.doubtfulWeights += static_cast<uint64_t>(table.wrapped[static_cast<size_t>(groupOfRow[row])]);
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        const GroupTable& table = prepare({row, col, 1, 1}, slab);
        const int32_t group = table.groupOfRow[static_cast<size_t>(row)];
        return Coding{*table.scales.row(group), *table.zeros.row(group)};
    }

private:
    /// Scales and zero points as floats for a range of outputs. Consecutive tiles share it.
    struct GroupTable {
        static constexpr int kNotFilled = -1;

        std::vector<int32_t> groupOfRow;
        int64_t col = -1;
        int64_t cols = 0;
        Buffer<float> memory;
        Tile scales;
        Tile zeros;
        /// Per group: how many of its v1 zero points wrapped around, or kNotFilled.
        std::vector<int> wrapped;
        bool hasWrapped = false;
    };

    [[nodiscard]] Rect groupsOf(const Rect& rect) const {
        const auto [first, count] = m_groups.rangeOf(rect.row, rect.rows);
        return {first, rect.col, count, rect.cols};
    }
    [[nodiscard]] ByteWindow codeWindow(const Rect& rect) const {
        const WordRange range = WordRange::ofFields(rect.row, rect.rows, m_bits);
        return ByteWindow::ofElements(*m_parts.codes, m_extent.cols,
                                      {range.firstWord, rect.col, range.words, rect.cols});
    }
    [[nodiscard]] ByteWindow zeroWindow(const Rect& groups) const {
        const WordRange range = WordRange::ofFields(groups.col, groups.cols, m_bits);
        return ByteWindow::ofElements(*m_parts.zeros, m_parts.zeros->shape[1],
                                      {groups.row, range.firstWord, groups.rows, range.words});
    }
    [[nodiscard]] ByteWindow scaleWindow(const Rect& groups) const {
        return ByteWindow::ofElements(*m_parts.scales, m_extent.cols, groups);
    }

    const GroupTable& prepare(const Rect& rect, Slab& slab) const {
        auto& table = slab.derived<GroupTable>(this);
        if (table.groupOfRow.empty())
            table.groupOfRow = m_groups.ofEachInput(slab);
        if (table.col != rect.col || table.cols != rect.cols) {
            table.col = rect.col;
            table.cols = rect.cols;
            const int64_t width = roundUp(rect.cols, kMaxLanes);
            table.scales = {table.memory.reserve(static_cast<size_t>(2 * width * m_groups.count())), 2 * width};
            table.zeros = {table.scales.data + width, 2 * width};
            table.wrapped.assign(static_cast<size_t>(m_groups.count()), GroupTable::kNotFilled);
        }
        const Rect groups = groupsOf(rect);
        const auto needed =
            std::span(table.wrapped).subspan(static_cast<size_t>(groups.row), static_cast<size_t>(groups.rows));
        if (std::ranges::find(needed, GroupTable::kNotFilled) != needed.end())
            fill(groups, slab, table);
        return table;
    }

    void fill(const Rect& groups, const Slab& slab, GroupTable& table) const {
        convertToFloat(m_parts.scales->dtype, slab.view(scaleWindow(groups)), {groups.rows, groups.cols},
                       {table.scales.row(groups.row), table.scales.stride});
        const ByteRows fields = slab.view(zeroWindow(groups));
        const int firstBit = WordRange::ofFields(groups.col, groups.cols, m_bits).firstBit;
        const bool isV1 = m_zeroPoints != ZeroPoints::AsTheyAre;
        for (int64_t i = 0; i < groups.rows; ++i) {
            float* zeros = table.zeros.row(groups.row + i);
            const int allOnes = unpackFields(fields.row(i), firstBit, m_bits, groups.cols, isV1 ? 1 : 0, zeros);
            if (m_zeroPoints == ZeroPoints::PlusOneWithCarry && (allOnes > 0 || firstBit > 0))
                carry(fields.row(i), firstBit, {zeros, static_cast<size_t>(groups.cols)});
            table.wrapped[static_cast<size_t>(groups.row + i)] = isV1 ? allOnes : 0;
            table.hasWrapped |= isV1 && allOnes > 0;
        }
    }

    /// GPTQModel adds 1 to all fields of a word in one addition. At 3 bits it wraps each field by itself.
    void carry(const std::byte* fields, int firstBit, std::span<float> zeros) const {
        if (m_bits == 3) {
            std::ranges::replace(zeros, 8.0F, 0.0F);
            return;
        }
        const size_t count = (static_cast<size_t>(firstBit) + zeros.size() * static_cast<size_t>(m_bits) + 31) / 32;
        std::vector<uint32_t> words(count + 1);
        std::memcpy(words.data(), fields, count * sizeof(uint32_t));
        for (uint32_t& word : words)
            word += UINT32_MAX / ((1U << m_bits) - 1);
        unpackFields(std::as_bytes(std::span(words)).data(), firstBit, m_bits, std::ssize(zeros), 0, zeros.data());
    }

    Parts m_parts;
    Extent m_extent;
    int m_bits;
    Groups m_groups;
    ZeroPoints m_zeroPoints;
};

[[noreturn]] void refuse(const Parts& parts, std::string_view layout) {
    throw parts.codes->error(concat(layout, " is not supported"), Error::Kind::Unsupported);
}

/// Or the name of a layout that is not decoded.
using Convention = std::variant<ZeroPoints, std::string>;

/// The tensors cannot tell this, so it comes from the config. That also names the look-alike layouts.
Convention conventionOf(const ModelConfig& config) {
    const std::string method = config.method();
    if (method == "auto-round") {
        const std::string packing = config.word(config.word("packing_format").empty() ? "backend" : "packing_format");
        if (packing == "auto_round" || packing.ends_with("gptqmodel"))
            return ZeroPoints::AsTheyAre;
        if (packing.empty() || contains(packing, "gptq"))
            return ZeroPoints::PlusOne;
        return "auto-round's packing format " + packing;
    }
    if (!method.empty() && method != "gptq")
        return concat("the ", method, " format");
    if (flagOf(config.setting("is_marlin_format")).value_or(false))
        return "GPTQ's marlin layout";
    const std::string format = config.word(config.word("checkpoint_format").empty() ? "format" : "checkpoint_format");
    if (format == "gptq_v2")
        return ZeroPoints::AsTheyAre;
    if (!format.empty() && format != "gptq")
        return concat("GPTQ's ", format, " layout");
    const std::string producer = lowerCase(join(textsOf(member(config.setting("meta"), "quantizer")), " "));
    return contains(producer, "gptqmodel") ? ZeroPoints::PlusOneWithCarry : ZeroPoints::PlusOne;
}

void checkTypes(const Parts& parts) {
    for (const StoredTensor* part : {parts.codes, parts.zeros, parts.scales}) {
        if (part->shape.size() != 2 || part->byteSize == 0)
            throw part->error(concat("expected a matrix, found ", shapeText(part->shape)));
    }
    for (const StoredTensor* words : {parts.codes, parts.zeros, parts.groupIndex}) {
        if (words != nullptr && words->dtype != DType::I32 && words->dtype != DType::U32)
            refuse(parts, concat("GPTQ with ", describe(words->dtype).name, " words instead of I32"));
    }
    for (const StoredTensor* part : {parts.codes, parts.zeros, parts.scales, parts.groupIndex}) {
        if (part != nullptr && (!part->strides.empty() || part->block != nullptr))
            refuse(parts, "GPTQ in tensors that are not row-major");
    }
    if (!describe(parts.scales->dtype).isFloat)
        throw parts.scales->error(concat("expected floating-point scales, found ", describe(parts.scales->dtype).name));
}

int bitsOf(const Parts& parts) {
    const int64_t outputs = parts.scales->shape[1];
    for (const int bits : {4, 8, 2, 3, 5, 6, 7}) {
        if (parts.codes->shape[1] != outputs ||
            parts.zeros->shape != Shape{parts.scales->shape[0], ceilDiv(outputs * bits, 32)})
            continue;
        if (bits > 4 && bits < 8)
            refuse(parts, concat(bits, "-bit GPTQ"));
        return bits;
    }
    throw parts.codes->error(concat("qweight ", shapeText(parts.codes->shape), ", qzeros ",
                                    shapeText(parts.zeros->shape), " and scales ", shapeText(parts.scales->shape),
                                    " do not fit together at any width"));
}

int64_t inputsOf(const Parts& parts, int bits) {
    const int64_t words = parts.codes->shape[0];
    if (parts.groupIndex == nullptr)
        return words * 32 / bits;
    const int64_t inputs = elementCount(parts.groupIndex->shape);
    if (ceilDiv(inputs * bits, 32) != words)
        throw parts.groupIndex->error(
            concat("it has ", inputs, " entries, but qweight holds ", words * 32 / bits, " inputs"));
    return inputs;
}

void describeLayer(const Parts& parts, const Convention& convention, const GroupSizes& sizes, Weight& weight) {
    weight.scheme.quantized = true;
    for (const auto& [part, name] :
         {std::pair{parts.codes, "qweight"}, {parts.zeros, "qzeros"}, {parts.scales, "scales"}}) {
        if (part == nullptr)
            throw weight.parts.front()->error(concat("its ", name, " tensor is missing"), Error::Kind::Incomplete);
    }
    if (const auto* layout = std::get_if<std::string>(&convention))
        refuse(parts, *layout);
    const ZeroPoints zeroPoints = std::get<ZeroPoints>(convention);
    checkTypes(parts);
    const int bits = bitsOf(parts);
    const int64_t inputs = inputsOf(parts, bits);
    weight.shape = {parts.scales->shape[1], inputs};
    weight.scheme = Scheme::ofUnsigned("gptq", bits, sizes.groupSizeOf(inputs, parts.scales->shape[0], *parts.scales));
    weight.scheme.layout = Layout::Gptq;
    weight.scheme.hasGroupIndex = parts.groupIndex != nullptr;
    if (zeroPoints != ZeroPoints::AsTheyAre)
        weight.scheme.doubt = "a zero point of 0 wrapped around in GPTQ v1";
    weight.open = [parts, zeroPoints](const Weight& self, Extent extent) {
        if (Shape{extent.rows, extent.cols} != self.shape)
            refuse(parts, "reshaping a packed layer");
        return transposed(std::make_shared<GptqMatrix>(parts, self, zeroPoints));
    };
}

} // namespace

void claimGptq(Claims& claims) {
    const ModelConfig& config = claims.config();
    const std::string method = config.method();
    const GroupSizes sizes(config);
    const Convention convention = conventionOf(config);
    for (const std::string_view layer : claims.layersWith({"qweight", "qzeros"})) {
        const Parts parts{claims.findFree(layer, "qweight"), claims.findFree(layer, "qzeros"),
                          claims.findFree(layer, "scales"), claims.findFree(layer, "g_idx")};
        // Other formats call their codes qweight too, but have neither zeros nor scales under these names.
        if (parts.zeros == nullptr && parts.scales == nullptr && method != "gptq" && method != "auto-round")
            continue;
        claims.add(concat(layer, ".weight"), {parts.codes, parts.zeros, parts.scales, parts.groupIndex},
                   [&](Weight& weight) { describeLayer(parts, convention, sizes, weight); });
    }
}

} // namespace ql
