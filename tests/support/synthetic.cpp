#include "tests/support/synthetic.h"

#include "engine/core/text.h"

#include <bit>
#include <cmath>
#include <fstream>
#include <random>

namespace ql::test {
namespace {

template <class T>
std::string bytesOf(std::span<const T> items) {
    return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <class T>
std::string bytesOfNumber(T number) {
    return bytesOf<T>({&number, 1});
}

std::string ggufString(const std::string& text) {
    return bytesOfNumber<uint64_t>(text.size()) + text;
}

std::string ggufListStart(const std::string& key, uint32_t itemType, size_t count) {
    return ggufString(key) + bytesOfNumber<uint32_t>(9) + bytesOfNumber(itemType) + bytesOfNumber<uint64_t>(count);
}

/// Field `index` of a stream whose words are `stride` apart.
void putField(uint32_t* words, int64_t stride, int64_t index, int bits, uint32_t field) {
    const uint64_t shifted = uint64_t{field} << (index * bits % 32);
    words[index * bits / 32 * stride] |= static_cast<uint32_t>(shifted);
    if (shifted >> 32 != 0)
        words[(index * bits / 32 + 1) * stride] |= static_cast<uint32_t>(shifted >> 32);
}

} // namespace

std::vector<float> randomWeights(Extent extent, uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<float> values;
    values.reserve(static_cast<size_t>(extent.area()));
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float scale = 0.02F / 37837 * (0.5F + static_cast<float>(random() % 100) / 100);
        for (int64_t col = 0; col < extent.cols; ++col) {
            const uint64_t bits = random(); // four uniform numbers add up to a bell
            const auto sum =
                static_cast<float>((bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48));
            values.push_back(std::bit_cast<float>(std::bit_cast<uint32_t>((sum - 131070) * scale) & 0xFFFF0000));
        }
    }
    return values;
}

ModelFile& ModelFile::addBytes(const std::string& name, const std::string& dtype, const Shape& shape,
                               std::string bytes) {
    m_entries += concat(m_entries.empty() ? "\"" : ",\"", name, R"(":{"dtype":")", dtype, R"(","shape":[)",
                        join(shape, ","), R"(],"data_offsets":[)", m_size, ",", m_size + bytes.size(), "]}");
    m_size += bytes.size();
    m_data.push_back(std::move(bytes));
    return *this;
}

ModelFile& ModelFile::addF32(const std::string& name, const Shape& shape, std::span<const float> values) {
    return addBytes(name, "F32", shape, bytesOf(values));
}

ModelFile& ModelFile::addBf16(const std::string& name, const Shape& shape, std::span<const float> values) {
    std::vector<uint16_t> halves(values.size());
    std::ranges::transform(values, halves.begin(), [](float value) { return std::bit_cast<uint32_t>(value) >> 16; });
    return addBytes(name, "BF16", shape, bytesOf<uint16_t>(halves));
}

ModelFile& ModelFile::addZeros(const std::string& name, const Shape& shape, const std::string& dtype,
                               int elementBytes) {
    return addBytes(name, dtype, shape, std::string(static_cast<size_t>(elementCount(shape) * elementBytes), '\0'));
}

ModelFile& ModelFile::addGptq(const std::string& layer, Extent extent, std::span<float> values,
                              const GptqSettings& settings) {
    const Grid grid = roundedPlainly(extent, values, settings);
    std::ranges::copy(grid.decoded(), values.begin());
    return addGptq(layer, grid);
}

ModelFile& ModelFile::addGptq(const std::string& layer, const Grid& grid) {
    const auto [outputs, inputs] = grid.extent;
    const int bits = grid.settings.bits;
    const int zero = 1 << (bits - 1);
    const int64_t zeroWords = ceilDiv(outputs * bits, 32);
    std::vector<uint32_t> codes(static_cast<size_t>(ceilDiv(inputs * bits, 32) * outputs));
    std::vector<uint32_t> zeros(static_cast<size_t>(grid.groups * zeroWords));
    std::vector<uint16_t> halves(grid.scales.size());
    for (int64_t output = 0; output < outputs; ++output) {
        for (int64_t group = 0; group < grid.groups; ++group) {
            halves[group * outputs + output] = bitsOfF16(grid.scales[output * grid.groups + group]);
            putField(&zeros[group * zeroWords], 1, output, bits, zero - 1);
        }
        for (int64_t input = 0; input < inputs; ++input)
            putField(&codes[output], outputs, input, bits, grid.codes[output * inputs + input] + zero);
    }
    addBytes(layer + ".qweight", "I32", {ceilDiv(inputs * bits, 32), outputs}, bytesOf<uint32_t>(codes));
    addBytes(layer + ".qzeros", "I32", {grid.groups, zeroWords}, bytesOf<uint32_t>(zeros));
    if (grid.settings.shufflesGroups)
        addBytes(layer + ".g_idx", "I32", {inputs}, bytesOf<int32_t>(grid.groupOf));
    return addBytes(layer + ".scales", "F16", {grid.groups, outputs}, bytesOf<uint16_t>(halves));
}

ModelFile& ModelFile::addPacked(const std::string& layer, const Grid& grid) {
    const auto [outputs, inputs] = grid.extent;
    const int bits = grid.settings.bits;
    std::vector<uint32_t> words(grid.codes.size() * bits / 32);
    for (int64_t index = 0; index < grid.extent.area(); ++index)
        putField(words.data(), 1, index, bits, grid.codes[index] + (1 << (bits - 1)));
    std::vector<uint16_t> halves(grid.scales.size());
    std::ranges::transform(grid.scales, halves.begin(), bitsOfF16);
    addBytes(layer + ".weight_packed", "I32", {outputs, inputs * bits / 32}, bytesOf<uint32_t>(words));
    addBytes(layer + ".weight_shape", "I64", {2}, bytesOf<int64_t>(Shape{outputs, inputs}));
    return addBytes(layer + ".weight_scale", "F16", {outputs, grid.groups}, bytesOf<uint16_t>(halves));
}

std::filesystem::path ModelFile::save(const std::filesystem::path& folder, const std::string& file) const {
    std::string padded = header();
    padded.resize(static_cast<size_t>(roundUp(std::ssize(padded), 8)), ' ');
    writeFile(folder / file, safetensorsStart(padded));
    std::ofstream out(folder / file, std::ios::binary | std::ios::app);
    for (const std::string& bytes : m_data)
        out << bytes;
    return folder;
}

GgufFile& GgufFile::addText(const std::string& key, const std::string& value) {
    ++m_keyCount;
    m_keys += ggufString(key) + bytesOfNumber<uint32_t>(8) + ggufString(value);
    return *this;
}

GgufFile& GgufFile::addNumber(const std::string& key, uint32_t value) {
    ++m_keyCount;
    m_keys += ggufString(key) + bytesOfNumber<uint32_t>(4) + bytesOfNumber(value);
    return *this;
}

GgufFile& GgufFile::addFloat(const std::string& key, float value) {
    ++m_keyCount;
    m_keys += ggufString(key) + bytesOfNumber<uint32_t>(6) + bytesOfNumber(value);
    return *this;
}

GgufFile& GgufFile::addFlag(const std::string& key, bool value) {
    ++m_keyCount;
    m_keys += ggufString(key) + bytesOfNumber<uint32_t>(7) + bytesOfNumber(value);
    return *this;
}

GgufFile& GgufFile::addList(const std::string& key, const std::vector<std::string>& items) {
    ++m_keyCount;
    m_keys += ggufListStart(key, 8, items.size());
    for (const std::string& item : items)
        m_keys += ggufString(item);
    return *this;
}

GgufFile& GgufFile::addList(const std::string& key, const std::vector<int32_t>& items) {
    ++m_keyCount;
    m_keys += ggufListStart(key, 5, items.size()) + bytesOf<int32_t>(items);
    return *this;
}

GgufFile& GgufFile::addList(const std::string& key, const std::vector<float>& items) {
    ++m_keyCount;
    m_keys += ggufListStart(key, 6, items.size()) + bytesOf<float>(items);
    return *this;
}

GgufFile& GgufFile::addTensor(const std::string& name, const Shape& shape, uint32_t type, std::string_view bytes) {
    ++m_tensorCount;
    m_table += concat(ggufString(name), bytesOfNumber(static_cast<uint32_t>(shape.size())),
                      bytesOf<int64_t>(Shape(shape.rbegin(), shape.rend())), bytesOfNumber(type),
                      bytesOfNumber<uint64_t>(m_data.size()));
    m_data += bytes;
    m_data.resize(static_cast<size_t>(roundUp(std::ssize(m_data), 32)));
    return *this;
}

GgufFile& GgufFile::addF32(const std::string& name, const Shape& shape, std::span<const float> values) {
    return addTensor(name, shape, 0, bytesOf(values));
}

GgufFile& GgufFile::addBlocks(const std::string& name, const Grid& grid) {
    constexpr uint32_t kQ4Type = 2;
    constexpr uint32_t kQ8Type = 8;
    std::string bytes;
    for (size_t block = 0; block < grid.scales.size(); ++block) {
        const auto codes = std::span(grid.codes).subspan(32 * block, 32);
        bytes += bytesOfNumber(bitsOfF16(grid.scales[block]));
        if (grid.settings.bits == 8) {
            bytes += bytesOf(codes);
            continue;
        }
        for (size_t low = 0; low < 16; ++low)
            bytes += static_cast<char>((codes[low] + 8) | (codes[low + 16] + 8) << 4);
    }
    return addTensor(name, {grid.extent.rows, grid.extent.cols}, grid.settings.bits == 8 ? kQ8Type : kQ4Type, bytes);
}

std::filesystem::path GgufFile::save(const std::filesystem::path& path) const {
    std::string header = concat("GGUF", bytesOfNumber<uint32_t>(3), bytesOfNumber(m_tensorCount),
                                bytesOfNumber(m_keyCount), m_keys, m_table);
    header.resize(static_cast<size_t>(roundUp(std::ssize(header), 32)));
    writeFile(path, header);
    std::ofstream(path, std::ios::binary | std::ios::app) << m_data;
    return path;
}

void writeFile(const std::filesystem::path& path, std::string_view bytes) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
}

std::string safetensorsStart(std::string_view header) {
    return concat(bytesOfNumber<uint64_t>(header.size()), header);
}

void writeGptqConfig(const std::filesystem::path& folder, const GptqSettings& settings) {
    writeFile(
        folder / "config.json",
        concat(
            R"({"quantization_config":{"quant_method":"auto-round","packing_format":"auto_round:auto_gptq","sym":true,"bits":)",
            settings.bits, R"(,"group_size":)", settings.groupSize, "}}"));
}

void writePackedConfig(const std::filesystem::path& folder, const GptqSettings& settings) {
    writeFile(folder / "config.json",
              concat(R"({"quantization_config":{"quant_method":"compressed-tensors","format":"pack-quantized",)",
                     R"("config_groups":{"group_0":{"targets":["Linear"],"weights":{"type":"int","symmetric":true,)",
                     R"("strategy":"group","num_bits":)", settings.bits, R"(,"group_size":)", settings.groupSize,
                     "}}}}}"));
}

} // namespace ql::test
