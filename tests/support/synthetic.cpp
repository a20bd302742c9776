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

/// Field `index` of a stream whose words are `stride` apart.
void putField(uint32_t* words, int64_t stride, int64_t index, int bits, uint32_t field) {
    const uint64_t shifted = uint64_t{field} << (index * bits % 32);
    words[index * bits / 32 * stride] |= static_cast<uint32_t>(shifted);
    if (shifted >> 32 != 0)
        words[(index * bits / 32 + 1) * stride] |= static_cast<uint32_t>(shifted >> 32);
}

/// For positive numbers in the normal range of f16; cuts `value` down to what it returns.
uint16_t truncateToF16(float& value) {
    const uint32_t bits = std::bit_cast<uint32_t>(std::max(value, 0x1p-14F)) & 0xFFFFE000;
    value = std::bit_cast<float>(bits);
    return static_cast<uint16_t>((bits >> 13) - (112 << 10));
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
    const auto [outputs, inputs] = extent;
    const int bits = settings.bits;
    const int64_t groupSize = settings.groupSize < 0 ? inputs : settings.groupSize;
    const int64_t groups = ceilDiv(inputs, groupSize);
    const int64_t zeroWords = ceilDiv(outputs * bits, 32);
    const auto zero = static_cast<float>(1 << (bits - 1));
    std::vector<int32_t> groupOf;
    for (int64_t input = 0; input < inputs; ++input)
        groupOf.push_back(static_cast<int32_t>(input / groupSize));
    if (settings.shufflesGroups)
        std::ranges::shuffle(groupOf, std::mt19937(static_cast<unsigned>(inputs)));

    std::vector<uint32_t> codes(static_cast<size_t>(ceilDiv(inputs * bits, 32) * outputs));
    std::vector<uint32_t> zeros(static_cast<size_t>(groups * zeroWords));
    std::vector<uint16_t> halves(static_cast<size_t>(groups * outputs));
    for (int64_t output = 0; output < outputs; ++output) {
        float* row = values.data() + output * inputs;
        std::vector<float> scales(static_cast<size_t>(groups));
        for (int64_t input = 0; input < inputs; ++input)
            scales[groupOf[input]] = std::max(scales[groupOf[input]], std::abs(row[input]) / (zero - 1));
        for (int64_t group = 0; group < groups; ++group) {
            halves[group * outputs + output] = truncateToF16(scales[group]);
            putField(&zeros[group * zeroWords], 1, output, bits, static_cast<uint32_t>(zero) - 1);
        }
        for (int64_t input = 0; input < inputs; ++input) {
            const float scale = scales[groupOf[input]];
            const auto code = static_cast<uint32_t>(std::clamp(row[input] / scale + zero + 0.5F, 0.0F, 2 * zero - 1));
            putField(&codes[output], outputs, input, bits, code);
            row[input] = (static_cast<float>(code) - zero) * scale;
        }
    }
    addBytes(layer + ".qweight", "I32", {ceilDiv(inputs * bits, 32), outputs}, bytesOf<uint32_t>(codes));
    addBytes(layer + ".qzeros", "I32", {groups, zeroWords}, bytesOf<uint32_t>(zeros));
    if (settings.shufflesGroups)
        addBytes(layer + ".g_idx", "I32", {inputs}, bytesOf<int32_t>(groupOf));
    return addBytes(layer + ".scales", "F16", {groups, outputs}, bytesOf<uint16_t>(halves));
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

} // namespace ql::test
