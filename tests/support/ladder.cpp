#include "tests/support/ladder.h"

#include "tests/support/synthetic.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

namespace ql::test {
namespace {

struct Tensor {
    std::string name;
    Shape shape;
    std::vector<float> values;

    [[nodiscard]] bool isLinear() const { return name.ends_with("_proj.weight"); }
    [[nodiscard]] Extent extent() const { return {shape.at(0), shape.at(1)}; }
};

std::vector<Tensor> tensorsOfDemo() {
    const std::string file = readFile(demo("original/model.safetensors"));
    uint64_t headerBytes = 0;
    std::memcpy(&headerBytes, file.data(), sizeof headerBytes);
    nlohmann::json header = nlohmann::json::parse(file.substr(sizeof headerBytes, headerBytes));
    header.erase("__metadata__");
    std::vector<Tensor> tensors;
    for (const auto& [name, entry] : header.items()) {
        Tensor& tensor = tensors.emplace_back(name, entry["shape"].get<Shape>());
        for (auto offset = entry["data_offsets"][0].get<size_t>(); offset < entry["data_offsets"][1].get<size_t>();
             offset += 2) {
            uint16_t bf16 = 0;
            std::memcpy(&bf16, &file[sizeof headerBytes + headerBytes + offset], sizeof bf16);
            tensor.values.push_back(std::bit_cast<float>(uint32_t{bf16} << 16));
        }
    }
    return tensors;
}

void writeFolder(const fs::path& folder, const std::vector<Tensor>& tensors, const GptqSettings& settings,
                 bool isPacked) {
    ModelFile file;
    for (const Tensor& tensor : tensors) {
        if (!tensor.isLinear()) {
            file.addBf16(tensor.name, tensor.shape, tensor.values);
            continue;
        }
        const std::string layer(withoutSuffix(tensor.name, ".weight"));
        const Grid grid = roundedPlainly(tensor.extent(), tensor.values, settings);
        isPacked ? file.addPacked(layer, grid) : file.addGptq(layer, grid);
    }
    (isPacked ? writePackedConfig : writeGptqConfig)(file.save(folder), settings);
    nlohmann::json config = nlohmann::json::parse(readFile(demo("original/config.json")));
    config.merge_patch(nlohmann::json::parse(readFile(folder / "config.json")));
    config["quantization_config"]["ignore"] = {"lm_head"};
    writeFile(folder / "config.json", config.dump());
}

std::string ggufNameOf(const std::string& name) {
    QString renamed = qs(name);
    for (const auto& [from, to] : {std::pair{"model.embed_tokens", "token_embd"},
                                   {"model.norm", "output_norm"},
                                   {"lm_head", "output"},
                                   {"model.layers", "blk"},
                                   {"input_layernorm", "attn_norm"},
                                   {"post_attention_layernorm", "ffn_norm"},
                                   {"self_attn.o_proj", "attn_output"},
                                   {"self_attn.", "attn_"},
                                   {"mlp.", "ffn_"},
                                   {"_proj", ""}})
        renamed.replace(from, to);
    return renamed.toStdString();
}

/// llama.cpp rotates neighbouring features of a head, where transformers rotates its two halves.
std::vector<float> withInterleavedHalves(const Tensor& tensor) {
    constexpr int64_t kHeadSize = 32;
    const auto [rows, cols] = tensor.extent();
    std::vector<float> values;
    for (int64_t row = 0; row < rows; ++row) {
        const int64_t feature = row % kHeadSize;
        const int64_t source = row - feature + feature / 2 + feature % 2 * kHeadSize / 2;
        values.append_range(std::span(tensor.values).subspan(source * cols, cols));
    }
    return values;
}

void writeGguf(const fs::path& path, const std::vector<Tensor>& tensors, int bits, int downBits) {
    GgufFile file;
    file.addText("general.architecture", "llama").addNumber("general.file_type", bits == 4 ? 2 : 7);
    for (const auto& [key, size] : {std::pair{"block_count", 6},
                                    {"context_length", 128},
                                    {"embedding_length", 128},
                                    {"feed_forward_length", 384},
                                    {"attention.head_count", 4},
                                    {"attention.head_count_kv", 2}})
        file.addNumber(concat("llama.", key), size);
    file.addFloat("llama.attention.layer_norm_rms_epsilon", 1e-6F);
    for (const Tensor& tensor : tensors) {
        const std::string name = ggufNameOf(tensor.name);
        const bool isRotated = name.contains("attn_q") || name.contains("attn_k");
        if (tensor.shape.size() == 1)
            file.addF32(name, tensor.shape, tensor.values);
        else
            file.addBlocks(name,
                           roundedPlainly(tensor.extent(), isRotated ? withInterleavedHalves(tensor) : tensor.values,
                                          {name.contains("ffn_down") ? downBits : bits, 32}));
    }
    file.save(path);
}

} // namespace

fs::path writeLadder(const fs::path& folder) {
    const auto named = [&](const auto&... parts) { return folder / concat(kLadderPrefix, parts...); };
    fs::create_directories(folder);
    fs::copy(demo("original"), named("BF16"));
    fs::copy(demo("w4"), named("AutoRound-W4"));
    fs::copy(demo("mixed"), named("AutoRound-mixed"));
    const std::vector<Tensor> tensors = tensorsOfDemo();
    for (const GptqSettings& settings : {GptqSettings{2, 32}, {3, 64}, {4, 32}, {8, 128}})
        writeFolder(named("GPTQ-W", settings.bits, "G", settings.groupSize), tensors, settings, false);
    for (const GptqSettings& settings : {GptqSettings{4, 32}, {4, 128}, {8, 64}})
        writeFolder(named("W", settings.bits, "A16-G", settings.groupSize), tensors, settings, true);
    writeGguf(named("Q4_0.gguf"), tensors, 4, 4);
    writeGguf(named("Q4_0_L.gguf"), tensors, 4, 8);
    writeGguf(named("Q8_0.gguf"), tensors, 8, 8);
    return named("BF16");
}

} // namespace ql::test
