#pragma once

#include "tests/support/grid.h"

#include <filesystem>
#include <span>

// Writes models for tests and benchmarks. Shares no code with the decoders.
namespace ql::test {

/// Seeded values around 0 whose rows differ in scale, each exact in bf16.
std::vector<float> randomWeights(Extent extent, uint64_t seed);

/// One safetensors file.
class ModelFile {
public:
    ModelFile& addBytes(const std::string& name, const std::string& dtype, const Shape& shape, std::string bytes);
    ModelFile& addF32(const std::string& name, const Shape& shape, std::span<const float> values);
    ModelFile& addBf16(const std::string& name, const Shape& shape, std::span<const float> values);
    /// Zeros of a type that is `elementBytes` wide.
    ModelFile& addZeros(const std::string& name, const Shape& shape, const std::string& dtype = "F32",
                        int elementBytes = 4);
    /// Rounds `values` ([outputs, inputs]) to symmetric GPTQ v1, and replaces them with what they then decode to.
    ModelFile& addGptq(const std::string& layer, Extent extent, std::span<float> values, const GptqSettings& settings);
    ModelFile& addGptq(const std::string& layer, const Grid& grid);
    /// As compressed-tensors' pack-quantized, for 4 and 8 bits.
    ModelFile& addPacked(const std::string& layer, const Grid& grid);

    [[nodiscard]] std::string header() const { return "{" + m_entries + "}"; }
    /// The bytes of each tensor.
    [[nodiscard]] const std::vector<std::string>& data() const { return m_data; }
    /// Creates the folder. Returns it.
    std::filesystem::path save(const std::filesystem::path& folder,
                               const std::string& file = "model.safetensors") const; // NOLINT(*-nodiscard)

private:
    std::string m_entries;
    std::vector<std::string> m_data;
    size_t m_size = 0;
};

/// One GGUF file.
class GgufFile {
public:
    GgufFile& addText(const std::string& key, const std::string& value);
    GgufFile& addNumber(const std::string& key, uint32_t value);
    GgufFile& addFloat(const std::string& key, float value);
    GgufFile& addFlag(const std::string& key, bool value);
    GgufFile& addList(const std::string& key, const std::vector<std::string>& items);
    GgufFile& addList(const std::string& key, const std::vector<int32_t>& items);
    GgufFile& addList(const std::string& key, const std::vector<float>& items);
    GgufFile& addTensor(const std::string& name, const Shape& shape, uint32_t type, std::string_view bytes);
    GgufFile& addF32(const std::string& name, const Shape& shape, std::span<const float> values);
    /// As Q4_0 or Q8_0, so in groups of 32.
    GgufFile& addBlocks(const std::string& name, const Grid& grid);

    /// Returns `path`.
    std::filesystem::path save(const std::filesystem::path& path) const; // NOLINT(*-nodiscard)

private:
    uint64_t m_keyCount = 0;
    uint64_t m_tensorCount = 0;
    std::string m_keys;
    std::string m_table;
    std::string m_data;
};

void writeFile(const std::filesystem::path& path, std::string_view bytes);
/// `header` with its length in front.
std::string safetensorsStart(std::string_view header);
/// The config.json of a model from addGptq().
void writeGptqConfig(const std::filesystem::path& folder, const GptqSettings& settings);
/// The same for addPacked().
void writePackedConfig(const std::filesystem::path& folder, const GptqSettings& settings);

} // namespace ql::test
