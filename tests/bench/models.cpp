#include "tests/bench/models.h"

#include "engine/core/text.h"
#include "tests/support/synthetic.h"

#include <cstring>
#include <map>
#include <numeric>
#include <random>

namespace ql::test {
namespace {

namespace fs = std::filesystem;

struct Layer {
    std::string name;
    std::string ggufName; ///< empty for one without importance
    Shape shape;
};

/// A shard each.
using Blocks = std::vector<std::vector<Layer>>;

Blocks transformer(int count, int64_t hidden, int64_t keys, int64_t feedForward, int experts = 0) {
    Blocks blocks;
    for (int block = 0; block < count; ++block) {
        std::vector<Layer>& layers = blocks.emplace_back();
        const std::string prefix = concat("model.layers.", block, ".");
        layers.push_back({prefix + "post_attention_layernorm", {}, {hidden}});
        for (const auto& [name, rows] : {std::pair{"q", hidden}, {"k", keys}, {"v", keys}, {"o", hidden}})
            layers.push_back({concat(prefix, "self_attn.", name, "_proj"), {}, {rows, hidden}});
        for (int expert = 0; expert < std::max(experts, 1); ++expert) {
            const std::string mlp = prefix + (experts > 0 ? concat("mlp.experts.", expert, ".") : "mlp.");
            for (const std::string kind : {"gate", "up", "down"})
                layers.push_back({concat(mlp, kind, "_proj"),
                                  experts > 0 ? "" : concat("blk.", block, ".ffn_", kind, ".weight"),
                                  kind == "down" ? Shape{hidden, feedForward} : Shape{feedForward, hidden}});
        }
    }
    return blocks;
}

Blocks repeated(int count, const std::string& kind, const Shape& shape) {
    Blocks blocks;
    for (int block = 0; block < count; ++block)
        blocks.push_back({{concat("model.layers.", block, ".", kind), {}, shape}});
    return blocks;
}

const std::map<std::string, Blocks (*)()> kModels{
    {"tiny", [] { return transformer(4, 128, 64, 384); }},
    {"narrow", [] { return transformer(30, 576, 192, 1536); }},
    {"medium", [] { return transformer(2, 5120, 1024, 13824); }},
    {"wide", [] { return repeated(1, "mlp.up_proj", {28672, 8192}); }},
    {"wide-x10", [] { return repeated(10, "mlp.up_proj", {28672, 8192}); }},
    {"long", [] { return repeated(1, "mlp.down_proj", {8192, 28672}); }},
    {"vocabulary", [] { return Blocks{{{"lm_head", {}, {262144, 1152}}}}; }},
    {"experts", [] { return transformer(8, 1024, 256, 256, 128); }},
    {"convolutions", [] { return repeated(40, "conv", {640, 640, 3, 3}); }},
    {"many", [] { return transformer(96, 64, 32, 32, 172); }},
    {"many-x10", [] { return transformer(96, 64, 32, 32, 1735); }},
};

void addLayer(const Layer& layer, const std::string& variant, int64_t groupSize, uint64_t seed, ModelFile& file) {
    static const std::map<std::string, GptqSettings> quantized{
        {"w4", {4, 32}}, {"w8", {8, -1}}, {"w3-shuffled", {3, 32, true}}};
    constexpr int64_t kRank = 16;
    const Extent extent = matrixExtent(layer.shape);
    if (variant == "adapter") {
        if (layer.shape.size() == 2)
            file.addF32(layer.name + ".lora_A.weight", {kRank, extent.cols}, randomWeights({kRank, extent.cols}, ~seed))
                .addF32(layer.name + ".lora_B.weight", {extent.rows, kRank},
                        randomWeights({extent.rows, kRank}, ~seed - 1));
        return;
    }
    std::vector<float> values = randomWeights(extent, seed);
    if (variant == "bf16" || layer.shape.size() == 1)
        file.addBf16(layer.name + ".weight", layer.shape, values);
    else if (layer.shape.size() > 2) // GPTQ has no convolutions
        file.addF32(layer.name + ".weight", layer.shape, values);
    else
        file.addGptq(
            layer.name, extent, values,
            {quantized.at(variant).bits, variant == "w8" ? -1 : groupSize, quantized.at(variant).shufflesGroups});
}

void writeImportance(const fs::path& path, const Blocks& blocks) {
    GgufFile file;
    file.addText("general.type", "imatrix");
    for (const std::vector<Layer>& layers : blocks) {
        for (const Layer& layer : layers) {
            if (!layer.ggufName.empty())
                file.addF32(layer.ggufName + ".in_sum2", {layer.shape.back()},
                            std::vector<float>(static_cast<size_t>(layer.shape.back()), 2))
                    .addF32(layer.ggufName + ".counts", {1}, std::array{1.0F});
        }
    }
    file.save(path);
}

void writeShards(const fs::path& folder, const Blocks& blocks, const std::string& variant) {
    const int64_t groupSize = std::gcd(128, std::gcd(blocks[0].front().shape.back(), blocks[0].back().shape.back()));
    uint64_t seed = 0;
    for (size_t shard = 0; shard < blocks.size(); ++shard) {
        ModelFile file;
        for (const Layer& layer : blocks[shard])
            addLayer(layer, variant, groupSize, ++seed, file);
        file.save(folder, concat("model-", shard + 1, "-of-", blocks.size(), ".safetensors"));
    }
    if (variant.starts_with('w'))
        writeFile(
            folder / "config.json",
            concat(
                R"({"quantization_config":{"quant_method":"auto-round","packing_format":"auto_round:auto_gptq","bits":)",
                variant[1], R"(,"group_size":)", variant == "w8" ? -1 : groupSize, "}}"));
}

} // namespace

std::vector<std::string> modelNames() {
    std::vector<std::string> names;
    for (const auto& [name, blocks] : kModels)
        names.push_back(name);
    return names;
}

fs::path modelAt(const fs::path& root, const std::string& name, const std::string& variant) {
    fs::path path = root / name / variant;
    if (fs::exists(path))
        return path;
    const fs::path unfinished = root / name / "unfinished";
    fs::remove_all(unfinished);
    if (variant == "imatrix.gguf")
        writeImportance(unfinished, kModels.at(name)());
    else
        writeShards(unfinished, kModels.at(name)(), variant);
    fs::rename(unfinished, path);
    return path;
}

/// Bit 6 is clear in every byte, which keeps any scale finite, and bit 5 is set, which keeps it from being tiny.
fs::path writeRandomGguf(const fs::path& path, const BlockType* type, int tensors) {
    constexpr Extent kExtent{4096, 4096};
    const uint32_t id = type != nullptr ? type->id : 1;
    std::mt19937_64 random(id);
    std::string bytes(
        static_cast<size_t>(type != nullptr ? kExtent.area() / type->values * type->bytes : 2 * kExtent.area()), '\0');
    for (size_t i = 0; i + 8 <= bytes.size(); i += 8) {
        const uint64_t word = (random() & 0xBFBFBFBFBFBFBFBF) | 0x2020202020202020;
        std::memcpy(&bytes[i], &word, sizeof word);
    }
    // These two have scales of eight exponent bits.
    for (size_t i = 0; id == 39 && i < bytes.size(); i += 17)
        bytes[i] = 120;
    for (size_t i = 3; id == 15 && i < bytes.size(); i += 292)
        bytes[i] = 0x3A;
    GgufFile file;
    for (int tensor = 0; tensor < tensors; ++tensor)
        file.addTensor(concat("blk.", tensor, ".ffn_up.weight"), {kExtent.rows, kExtent.cols}, id, bytes);
    return file.save(path);
}

} // namespace ql::test
