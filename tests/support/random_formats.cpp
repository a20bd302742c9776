#include "tests/support/random_formats.h"

#include "engine/containers/dtype.h"
#include "engine/core/text.h"
#include "tests/support/synthetic.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <random>

namespace ql::test {
namespace {

namespace fs = std::filesystem;

/// Adds the tensors of one layer of `n` outputs and `k` inputs.
struct LayerWriter {
    ModelFile& file;
    std::string name;
    int64_t n;
    int64_t k;

    /// Of each 8 bytes, the bits of `kept` are random and those of `set` are set.
    void random(const char* suffix, const char* dtype, const Shape& shape, uint64_t kept = ~0ULL,
                uint64_t set = 0) const {
        const auto size = static_cast<size_t>(elementCount(shape) * findDType(dtype)->bytes);
        std::mt19937_64 source(size);
        std::string bytes(size + 8, '\0');
        for (size_t i = 0; i < size; i += 8) {
            const uint64_t word = (source() & kept) | set;
            std::memcpy(&bytes[i], &word, sizeof word);
        }
        bytes.resize(size);
        file.addBytes(name + suffix, dtype, shape, std::move(bytes));
    }
    void halves(const char* suffix, const Shape& shape) const {
        random(suffix, "F16", shape, 0x03FF03FF03FF03FF, 0x1C001C001C001C00);
    }
    void floats(const char* suffix, const Shape& shape) const {
        random(suffix, "F32", shape, 0x807FFFFF807FFFFF, 0x3B0000003B000000);
    }
    void float8(const char* suffix, const Shape& shape) const { random(suffix, "F8_E4M3", shape, 0xBFBFBFBFBFBFBFBF); }
    void exponents(const char* suffix, const Shape& shape) const {
        random(suffix, "U8", shape, 0x0303030303030303, 0x7878787878787878);
    }
    void text(const char* suffix, const std::string& json) const {
        file.addBytes(name + suffix, "U8", {std::ssize(json)}, json);
    }
    template <class T>
    void integers(const char* suffix, const std::vector<T>& values) const {
        file.addBytes(name + suffix, concat("I", 8 * sizeof(T)), {std::ssize(values)},
                      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
    }

    void packedIntegers(int bits, int64_t groups) const {
        random(".weight_packed", "I32", {n, k * bits / 32});
        halves(".weight_scale", {n, groups});
        integers<int64_t>(".weight_shape", {n, k});
    }
    void mlx(int bits) const {
        random(".weight", "U32", {n, k * bits / 32});
        halves(".scales", {n, k / 64});
        halves(".biases", {n, k / 64});
    }
    void bitsandbytes(const char* nesting) const {
        random(".weight", "U8", {n * k / 2, 1});
        floats(".weight.quant_map", {16});
        text(".weight.quant_state.bitsandbytes__nf4",
             concat(R"({"blocksize":64,"shape":[)", n, ",", k, "]", nesting, "}"));
    }
    void exl3(int bits) const {
        random(".trellis", "I16", {k / 16, n / 16, 16 * bits});
        halves(".suh", {k});
        floats(".svh", {n});
    }
};

struct Format {
    std::string_view name;
    std::string_view config;
    void (*add)(const LayerWriter&);
};

constexpr std::string_view kCompressed = R"({"quant_method":"compressed-tensors"})";
constexpr std::string_view kManifest = "trellis-manifest";
constexpr std::string_view kBanks = "gpt-oss-mxfp4";
using Out = const LayerWriter&;

// clang-format off
constexpr auto kFormats = std::to_array<Format>({
    {"gptq-int4", R"({"quant_method":"gptq","checkpoint_format":"gptq_v2"})", [](Out l) {
        l.random(".qweight", "I32", {l.k / 8, l.n});
        l.random(".qzeros", "I32", {l.k / 128, l.n / 8});
        l.halves(".scales", {l.k / 128, l.n});
    }},
    {"awq-int4", R"({"quant_method":"awq"})", [](Out l) {
        l.random(".qweight", "I32", {l.k, l.n / 8});
        l.random(".qzeros", "I32", {l.k / 128, l.n / 8});
        l.halves(".scales", {l.k / 128, l.n});
    }},
    {"ct-int4", kCompressed, [](Out l) { l.packedIntegers(4, l.k / 128); }},
    {"ct-int4-zeros-act-order", kCompressed, [](Out l) {
        l.packedIntegers(4, l.k / 128);
        l.random(".weight_zero_point", "I32", {l.n / 8, l.k / 128});
        std::vector<int32_t> groups;
        for (int32_t input = 0; input < l.k; ++input)
            groups.push_back(input / 128);
        std::ranges::shuffle(groups, std::mt19937(0));
        l.integers(".weight_g_idx", groups);
    }},
    {"ct-int8-packed", kCompressed, [](Out l) { l.packedIntegers(8, 1); }},
    {"ct-nvfp4", kCompressed, [](Out l) {
        l.random(".weight_packed", "U8", {l.n, l.k / 2});
        l.float8(".weight_scale", {l.n, l.k / 16});
        l.floats(".weight_global_scale", {1});
    }},
    {"ct-mxfp4", kCompressed, [](Out l) {
        l.random(".weight_packed", "U8", {l.n, l.k / 2});
        l.exponents(".weight_scale", {l.n, l.k / 32});
    }},
    {"int8-channel", kCompressed, [](Out l) {
        l.random(".weight", "I8", {l.n, l.k});
        l.halves(".weight_scale", {l.n, 1});
    }},
    {"fp8-channel", kCompressed, [](Out l) {
        l.float8(".weight", {l.n, l.k});
        l.halves(".weight_scale", {l.n, 1});
    }},
    {"fp8-block", R"({"quant_method":"fp8"})", [](Out l) {
        l.float8(".weight", {l.n, l.k});
        l.floats(".weight_scale_inv", {l.n / 128, l.k / 128});
    }},
    {"mxfp8", kCompressed, [](Out l) {
        l.float8(".weight", {l.n, l.k});
        l.exponents(".weight_scale", {l.n, l.k / 32});
    }},
    {"modelopt-nvfp4", R"({"quant_method":"modelopt"})", [](Out l) {
        l.random(".weight", "U8", {l.n, l.k / 2});
        l.float8(".weight_scale", {l.n, l.k / 16});
        l.floats(".weight_scale_2", {});
    }},
    {kBanks, "{}", [](Out l) {
        l.random(".weight_blocks", "U8", {2, l.n / 2, l.k / 32, 16});
        l.exponents(".weight_scales", {2, l.n / 2, l.k / 32});
    }},
    {"bnb-nf4", "{}", [](Out l) {
        l.bitsandbytes("");
        l.floats(".weight.absmax", {l.n * l.k / 64});
    }},
    {"bnb-nf4-nested", "{}", [](Out l) {
        l.bitsandbytes(R"(,"nested_blocksize":256,"nested_offset":0.5)");
        l.random(".weight.absmax", "U8", {l.n * l.k / 64});
        l.floats(".weight.nested_absmax", {l.n * l.k / 64 / 256});
        l.floats(".weight.nested_quant_map", {256});
    }},
    {"bnb-int8", "{}", [](Out l) {
        l.random(".weight", "I8", {l.n, l.k});
        l.floats(".SCB", {l.n});
    }},
    {"mlx-int3", R"({"bits":3})", [](Out l) { l.mlx(3); }},
    {"mlx-int4", R"({"bits":4})", [](Out l) { l.mlx(4); }},
    {"mlx-int6", R"({"bits":6})", [](Out l) { l.mlx(6); }},
    {"comfy-fp8", "{}", [](Out l) {
        l.float8(".weight", {l.n, l.k});
        l.floats(".scale_weight", {});
    }},
    {"comfy-nvfp4", "{}", [](Out l) {
        l.text(".comfy_quant", R"({"format":"nvfp4"})");
        l.random(".weight", "U8", {l.n, l.k / 2});
        l.float8(".weight_scale", {l.n, l.k / 16});
        l.floats(".weight_scale_2", {});
    }},
    {"comfy-mxfp8", "{}", [](Out l) {
        l.text(".comfy_quant", R"({"format":"mxfp8"})");
        l.float8(".weight", {l.n, l.k});
        l.exponents(".weight_scale", {l.n, l.k / 32});
    }},
    {"convrot-int4", "{}", [](Out l) {
        l.text(".comfy_quant", R"({"format":"convrot_w4a4"})");
        l.random(".weight", "I8", {l.n, l.k / 2});
        l.floats(".weight_scale", {l.n});
    }},
    {"convrot-int8", "{}", [](Out l) {
        l.text(".comfy_quant", R"({"format":"int8_tensorwise","convrot":true})");
        l.random(".weight", "I8", {l.n, l.k});
        l.floats(".weight_scale", {l.n, 1});
    }},
    {"convrot-w4a8", "{}", [](Out l) {
        l.text(".comfy_quant", R"({"format":"asym_w4a8_int8"})");
        l.random(".weight", "I8", {l.n, l.k / 2});
        l.float8(".weight_s_rel", {l.n, l.k / 16});
        l.floats(".weight_s_channel", {l.n});
    }},
    {"exl3-3bit", "{}", [](Out l) { l.exl3(3); }},
    {"exl3-6bit-mul1", "{}", [](Out l) {
        l.exl3(6);
        l.integers<uint32_t>(".mul1", {0x83DCD12D});
    }},
    {kManifest, "{}", [](Out l) {
        l.random(".bits", "U32", {l.n * l.k / 256, 24});
        for (const char* vector : {".su", ".isc", ".sv", ".osc"})
            l.halves(vector, {contains(vector, "u") || contains(vector, "i") ? l.k : l.n});
        l.floats(".scale", {1});
    }},
});
// clang-format on

std::string layerName(int index) {
    return concat("layers.", index, ".proj");
}

void saveAsManifest(const ModelFile& file, const fs::path& folder, int layers, Extent extent) {
    nlohmann::json manifest = nlohmann::json::parse(file.header());
    for (nlohmann::json& entry : manifest)
        entry = {{"offset", entry["data_offsets"][0]},
                 {"shape", entry["shape"]},
                 {"dtype", lowerCase(entry["dtype"].get<std::string>())}};
    for (int i = 0; i < layers; ++i)
        manifest[layerName(i)] = {
            {"quant", true}, {"n_out", extent.rows}, {"k_in", extent.cols}, {"K", 3}, {"block", 128}};
    writeFile(folder / "manifest.json", manifest.dump());
    writeFile(folder / "weights.bin", join(file.data(), ""));
}

} // namespace

std::vector<std::string> randomFormatNames() {
    std::vector<std::string> names;
    for (const Format& format : kFormats)
        names.emplace_back(format.name);
    return names;
}

fs::path writeRandomModel(const fs::path& folder, const std::string& format, int layers, Extent extent) {
    const Format& found =
        kFormats.at(static_cast<size_t>(std::ranges::find(kFormats, format, &Format::name) - kFormats.begin()));
    ModelFile file;
    for (int i = 0; i < layers; ++i)
        found.add({file, layerName(i), extent.rows, extent.cols});
    writeFile(folder / "config.json", concat(R"({"quantization_config":)", found.config, "}"));
    if (format == kManifest)
        saveAsManifest(file, folder, layers, extent);
    else
        file.save(folder);
    return folder;
}

fs::path writeRandomReference(const fs::path& folder, const std::string& format, int layers, Extent extent) {
    const Shape shape = format == kBanks ? Shape{2, extent.rows / 2, extent.cols} : Shape{extent.rows, extent.cols};
    ModelFile file;
    for (int i = 0; i < layers; ++i)
        LayerWriter{file, layerName(i), 0, 0}.random(".weight", "BF16", shape, 0x81FF81FF81FF81FF, 0x3C003C003C003C00);
    return file.save(folder);
}

} // namespace ql::test
