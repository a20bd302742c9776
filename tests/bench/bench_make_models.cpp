// Writes models to time: bench_make_models DIR. Each is a folder that holds bf16/ and its quantizations.

#include "engine/core/text.h"
#include "tests/support/synthetic.h"

#include <iostream>

using namespace ql;
using namespace ql::test;

namespace {

struct Layer {
    std::string name;
    Extent extent;
};

std::vector<Layer> transformer(int blocks, int64_t hidden, int64_t keys, int64_t feedForward, int experts) {
    std::vector<Layer> layers;
    for (int block = 0; block < blocks; ++block) {
        const std::string prefix = concat("model.layers.", block, ".");
        for (const auto& [name, rows] : {std::pair{"q", hidden}, {"k", keys}, {"v", keys}, {"o", hidden}})
            layers.push_back({concat(prefix, "self_attn.", name, "_proj"), {rows, hidden}});
        for (int expert = 0; expert < std::max(experts, 1); ++expert) {
            const std::string mlp = prefix + (experts > 0 ? concat("mlp.experts.", expert, ".") : "mlp.");
            layers.insert(layers.end(), {{mlp + "gate_proj", {feedForward, hidden}},
                                         {mlp + "up_proj", {feedForward, hidden}},
                                         {mlp + "down_proj", {hidden, feedForward}}});
        }
    }
    return layers;
}

void write(const std::filesystem::path& folder, const std::vector<Layer>& layers) {
    using Variant = std::pair<const char*, std::optional<GptqSettings>>;
    for (const auto& [name, settings] : {Variant{"bf16", std::nullopt},
                                         {"w4", GptqSettings{4, 64}},
                                         {"w8", GptqSettings{8, -1}},
                                         {"w3-shuffled", GptqSettings{3, 64, true}}}) {
        ModelFile file;
        for (uint64_t seed = 0; const Layer& layer : layers) {
            std::vector<float> values = randomWeights(layer.extent, ++seed);
            if (settings)
                file.addGptq(layer.name, layer.extent, values, *settings);
            else
                file.addBf16(layer.name + ".weight", {layer.extent.rows, layer.extent.cols}, values);
        }
        std::cout << file.save(folder / name).string() << '\n';
        if (settings)
            writeGptqConfig(folder / name, *settings);
    }
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "usage: bench_make_models DIR\n";
        return 2;
    }
    const std::filesystem::path folder = argv[1];
    write(folder / "narrow", transformer(30, 576, 192, 1536, 0));
    write(folder / "experts", transformer(8, 1024, 256, 384, 32));
    write(folder / "wide",
          {{"model.layers.0.mlp.up_proj", {28672, 8192}}, {"model.layers.0.mlp.down_proj", {8192, 28672}}});
    return 0;
}
