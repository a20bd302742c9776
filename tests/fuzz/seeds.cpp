#include "engine/findings/findings.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/tables.h"
#include "tests/fuzz/targets.h"
#include "tests/support/edited.h"
#include "tests/support/samples.h"

#include <set>

namespace ql::test {
namespace {

using Seeds = std::vector<std::string>;

std::string joinedFiles(std::initializer_list<std::string> files) {
    return join(files, kSeparator);
}

std::set<fs::path> pathsIn(const fs::path& folder) {
    return {fs::directory_iterator(folder), fs::directory_iterator()};
}

/// Of the tensors whose names hold `part`. What describes or indexes others keeps its content.
std::string layoutOf(const fs::path& file, std::string_view part = {}) {
    const Edited model(file);
    std::string layout;
    for (const auto& [name, entry] : model.header.items()) {
        if (name == "__metadata__") {
            for (const auto& [key, value] : entry.items())
                layout += concat("@", key, " ", value.get<std::string>(), "\n");
        } else if (contains(name, part)) {
            const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
            const std::string bytes = model.data.substr(begin, end - begin);
            const bool matters = bytes.size() <= 16 || name.ends_with("g_idx");
            const bool isJson = name.ends_with("comfy_quant") || contains(name, "quant_state");
            layout += concat(name, " ", entry.at("dtype").get<std::string>(), " ", shapeText(entry.at("shape")), " ",
                             isJson    ? bytes
                             : matters ? QByteArray::fromStdString(bytes).toHex().toStdString()
                                       : "",
                             "\n");
        }
    }
    return layout;
}

std::string originalAt(const fs::path& folder, std::string_view part = {}) {
    return joinedFiles({readFile(folder / "config.json"), layoutOf(folder / "model.safetensors", part)});
}

/// A seed of one layer runs ten times as fast as one of a model.
Seeds configSeeds() {
    Seeds seeds{readFile(demo("mixed/quantization_config.json"))};
    for (const fs::path& own : pathsIn(fixture(""))) {
        if (!fs::exists(own / "model/model.safetensors"))
            continue;
        const fs::path original =
            own / nlohmann::json::parse(readFile(own / "case.json")).at("reference").get<std::string>();
        if (own.filename().string().starts_with("awq"))
            seeds.push_back(joinedFiles({originalAt(own / "model"), originalAt(original)}));
        const Model model(own / "model");
        for (std::set<std::string> formats; const Weight& weight : model.weights()) {
            const std::string_view layer = withoutSuffix(weight.name, ".weight");
            if (weight.scheme.quantized && formats.insert(weight.scheme.name()).second)
                seeds.push_back(joinedFiles({originalAt(own / "model", layer), originalAt(original, layer)}));
        }
    }
    for (const fs::path& own : pathsIn(fixture("lora")))
        seeds.push_back(joinedFiles({readFile(own / "adapter/adapter_config.json"),
                                     layoutOf(own / "adapter/adapter_model.safetensors"), originalAt(own / "merged")}));
    for (const char* name : {"kohya.safetensors", "diffusers.safetensors"})
        seeds.push_back(
            joinedFiles({"", layoutOf(fixture("lora/image") / name), originalAt(fixture("lora/image/base"))}));
    return seeds;
}

std::string headerOf(const fs::path& file) {
    return readFile(file).substr(
        0, std::ranges::min(readHeader(file, {}).tensors, {}, &StoredTensor::byteOffset).byteOffset);
}

Seeds safetensorsSeeds() {
    Seeds seeds{
        joinedFiles({headerOf(fixture("dtypes.safetensors")), "",
                     R"({"weight_map":{"F32":"model.safetensors","b":"./sub/model-00002-of-00002.safetensors"}})"})};
    for (const char* name : {"autoround-nvfp4", "modelopt-fp8", "ct-nvfp4", "mlx-moe-nvfp4", "autoround-awq"})
        seeds.push_back(joinedFiles(
            {headerOf(fixture(name) / "model/model.safetensors"), readFile(fixture(name) / "model/config.json")}));
    seeds.push_back(headerOf(fixture("lora/image/kohya.safetensors")));
    return seeds;
}

Seeds ggufSeeds() {
    Seeds seeds{headerOf(fixture("gguf/types.gguf")), headerOf(fixture("lora/gguf/adapter.gguf"))};
    for (const fs::path& own : pathsIn(fixture("gguf/architectures")))
        seeds.push_back(joinedFiles({headerOf(own / "model.gguf"), originalAt(own)}));
    return seeds;
}

Seeds torchSeeds() {
    Seeds seeds;
    for (const char* name : {"legacy.bin", "zip.bin", "protocol4.pt", "nested.ckpt"})
        seeds.push_back(readFile(fixture("torch") / name));
    return seeds;
}

Seeds importanceSeeds() {
    const std::string original =
        joinedFiles({readFile(fixture("gguf/llama/config.json")), "model.layers.0.self_attn.k_proj.weight BF16 8x256"});
    return {joinedFiles({readFile(fixture("gguf/imatrix.gguf")), original}),
            joinedFiles({readFile(fixture("gguf/imatrix.dat")), original})};
}

Seeds manifestSeeds() {
    Seeds seeds;
    for (const char* name : {"trellis-single", "trellis-sharded"}) {
        nlohmann::json whole = nlohmann::json::parse(readFile(fixture(name) / "model/manifest.json"));
        nlohmann::json layer;
        for (const auto& [key, entry] : whole.items()) {
            if (contains(key, "q_proj"))
                layer[key] = entry;
        }
        seeds.insert(seeds.end(), {whole.dump(), layer.dump()});
    }
    return seeds;
}

Seeds logSeeds() {
    return {kOldLog, kNewLog, "INFO:hf-to-gguf:blk.0.ffn_up.weight,     torch.bfloat16 --> F16, shape = {64, 96}",
            "[1/1] Writing tensor blk.0.ffn_up.weight | size  96 x  64  | type F16  | T+   0"};
}

/// Of a few tensors of the demo, with findings and overrides.
Report smallReport(bool isPart) {
    RunRequest request = requestFor({demo("original"), demo("damaged"), demo("mixed")});
    request.extras.only = Pattern(R"(2\.mlp\.up|model\.norm)");
    Report report = reportOf(request);
    std::erase_if(report.tensors, std::not_fn(&TensorRecord::isComputed));
    report = withFindings(report);
    for (ModelInfo* model : {&report.reference.value(), &report.candidates[0], &report.candidates[1]}) {
        auto overrides = std::make_shared<Overrides>(*model->overrides);
        overrides->layers.resize(std::min<size_t>(overrides->layers.size(), 3));
        model->overrides = overrides;
        model->metadata.resize(2);
    }
    for (RecordPtr& shared : report.tensors) {
        TensorRecord record = *shared;
        record.reference.detail = record.candidates[1].detail = {};
        shared = std::make_shared<TensorRecord>(record);
    }
    if (isPart)
        report.part = {.number = 1, .count = 1, .tensors = report.tensors.size()};
    return report;
}

/// Each is a model by itself, whose settings and shapes go through the forward pass.
Seeds forwardSeeds() {
    Seeds seeds;
    for (const fs::path& own : pathsIn(fixture("forward"))) {
        if (fs::is_directory(own))
            seeds.push_back(originalAt(own / "original"));
    }
    return seeds;
}

Seeds csvSeeds() {
    return {kScriptCsv, QString(kScriptCsv).replace(u',', u';').replace(u'.', u',').toStdString(),
            tensorCsv(smallReport(false))};
}

Report scoredReport() {
    Report report = smallReport(false);
    const std::vector<OutputError> outputs =
        outputErrorsOf({demo("original"), demo("w4"), demo("mixed")}, {.size = {.tokens = 8}, .runsControls = true});
    for (const CandidateId candidate : {kFirstCandidate, kSecondCandidate})
        report.candidates[candidate].output = outputs[candidate];
    return report;
}

Seeds reportSeeds() {
    return {reportJson(scoredReport()), reportJson(smallReport(true)), kMerge,
            reportJson(check({fixture("lora/gguf/merged"), fixture("lora/gguf/merged")}, fixture("lora/gguf/adapter"))),
            readFile(fixture("reports/format-1.json"))};
}

} // namespace

std::span<const FuzzTarget> fuzzTargets() {
    static const std::vector<FuzzTarget> targets{
        {"safetensors",
         {"model/model.safetensors", "model/config.json", "model/model.safetensors.index.json"},
         safetensorsSeeds},
        {"gguf", {"model/model.gguf", "reference/config.json", "reference/layout"}, ggufSeeds},
        {"torch", {"model/pytorch_model.bin"}, torchSeeds},
        {"importance", {"imatrix", "reference/config.json", "reference/layout"}, importanceSeeds},
        {"manifest", {"model/manifest.json"}, manifestSeeds},
        {"config", {"model/config.json", "model/layout", "reference/config.json", "reference/layout"}, configSeeds},
        {"forward", {"runnable/config.json", "runnable/layout"}, forwardSeeds},
        {"log", {"text"}, logSeeds},
        {"csv", {"text"}, csvSeeds},
        {"report", {"text"}, reportSeeds}};
    return targets;
}

} // namespace ql::test
