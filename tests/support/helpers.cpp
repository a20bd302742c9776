#include "tests/support/helpers.h"

#include "engine/pairing/adapter.h"

#include <QSettings>
#include <nlohmann/json.hpp>

#include <fstream>

namespace ql::test {

Sandbox::Sandbox() {
    for (const auto& [variable, name] :
         {std::pair{"XDG_CACHE_HOME", "cache"}, {"XDG_CONFIG_HOME", "config"}, {"HF_HUB_CACHE", "hub"}})
        qputenv(variable, (*this / name).c_str());
    // Qt reads the variable only once for these.
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, asQString(*this / "config"));
}

std::string readFile(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<CsvRow> parseCsv(std::string_view text) {
    std::vector<std::vector<std::string>> lines{{""}};
    bool isQuoted = false;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"' && !(isQuoted && text.substr(i, 2) == "\"\""))
            isQuoted = !isQuoted;
        else if (!isQuoted && text[i] == ',')
            lines.back().emplace_back();
        else if (!isQuoted && text[i] == '\n')
            lines.push_back({""});
        else if (text[i] != '\r')
            lines.back().back() += text[text[i] == '"' ? ++i : i];
    }
    std::vector<CsvRow> rows;
    for (size_t line = 1; line + 1 < lines.size(); ++line) {
        CsvRow& row = rows.emplace_back();
        for (size_t column = 0; column < std::max(lines[0].size(), lines[line].size()); ++column)
            row[lines[0].at(column)] = lines[line].at(column);
    }
    return rows;
}

double numberIn(const CsvRow& row, const std::string& column) {
    bool isNumber = false;
    const double value = qs(row.at(column)).toDouble(&isNumber);
    if (!isNumber)
        throw std::runtime_error(column + " is no number: " + row.at(column));
    return value;
}

RunRequest requestFor(const std::vector<fs::path>& paths, const fs::path& importance) {
    RunRequest request{.usesCache = false};
    for (const fs::path& path : paths)
        request.models.push_back(std::make_shared<Model>(path));
    if (!importance.empty())
        request.extras.importance = std::make_shared<ImportanceFile>(importance);
    return request;
}

Report reportOf(RunRequest request) {
    Run run(std::move(request));
    run.execute();
    return run.snapshot();
}

ComparisonPtr pairPaths(const std::vector<fs::path>& paths, const fs::path& importance) {
    return Run(requestFor(paths, importance)).comparison();
}

Report analyse(const std::vector<fs::path>& paths, const AnalysisOptions& options, const fs::path& importance) {
    RunRequest request = requestFor(paths, importance);
    request.options = options;
    return reportOf(std::move(request));
}

Report check(const std::vector<fs::path>& paths, const fs::path& adapter) {
    RunRequest request = requestFor(paths);
    request.extras.adapter = adapter.empty() ? nullptr : openAdapter(adapter);
    return reportOf(std::move(request));
}

const TensorRecord& recordNamed(const Report& report, std::string_view name) {
    return *report.tensors.at(
        static_cast<size_t>(std::ranges::find(report.tensors, name, &TensorRecord::name) - report.tensors.begin()));
}

const Weight& weightNamed(const Model& model, std::string_view name) {
    const std::vector<Weight>& weights = model.weights();
    return weights.at(static_cast<size_t>(std::ranges::find(weights, name, &Weight::name) - weights.begin()));
}

std::string errorOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

std::vector<OutputError> outputErrorsOf(const std::vector<fs::path>& paths, ScoringRequest request) {
    request.usesCache = false;
    Scoring scoring(*pairPaths(paths), std::move(request));
    scoring.run();
    std::vector<OutputError> outputs;
    for (const auto& [candidate, output] : scoring.results())
        outputs.push_back(output);
    return outputs;
}

ScoringRequest onTokenIds(const fs::path& file) {
    return {.text = std::make_shared<ScoringText>(ScoringText::ofFile(file, ScoringText::Kind::TokenIds))};
}

namespace {

/// A safetensors file of zeros that takes no room on the disk.
class SparseFile {
public:
    void add(const std::string& name, const char* dtype, const Shape& shape, int64_t elementBytes) {
        const int64_t begin = std::exchange(m_end, m_end + elementCount(shape) * elementBytes);
        m_header[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, m_end}}};
    }
    void save(const fs::path& folder) const {
        const std::string start = safetensorsStart(m_header.dump());
        writeFile(folder / "model.safetensors", start);
        fs::resize_file(folder / "model.safetensors", start.size() + static_cast<uint64_t>(m_end));
    }

private:
    nlohmann::json m_header = nlohmann::json::object();
    int64_t m_end = 0;
};

} // namespace

fs::path makeSparseLlama(const fs::path& folder, const LlamaShape& shape) {
    constexpr int64_t kHeadSize = 128;
    SparseFile file;
    const auto add = [&](const std::string& layer, const Shape& dims) { file.add(layer + ".weight", "BF16", dims, 2); };
    add("model.embed_tokens", {shape.vocabulary, shape.width});
    for (int block = 0; block < shape.blocks; ++block) {
        const std::string prefix = concat("model.layers.", block, ".");
        add(prefix + "input_layernorm", {shape.width});
        add(prefix + "post_attention_layernorm", {shape.width});
        for (const auto& [name, rows] : {std::pair{"self_attn.q", shape.width},
                                         {"self_attn.k", shape.keyWidth},
                                         {"self_attn.v", shape.keyWidth},
                                         {"self_attn.o", shape.width},
                                         {"mlp.gate", shape.mlpWidth},
                                         {"mlp.up", shape.mlpWidth}})
            add(concat(prefix, name, "_proj"), {rows, shape.width});
        add(prefix + "mlp.down_proj", {shape.width, shape.mlpWidth});
    }
    add("model.norm", {shape.width});
    add("lm_head", {shape.vocabulary, shape.width});
    file.save(folder);
    const nlohmann::json config{{"model_type", "llama"},
                                {"hidden_size", shape.width},
                                {"intermediate_size", shape.mlpWidth},
                                {"num_hidden_layers", shape.blocks},
                                {"num_attention_heads", shape.width / kHeadSize},
                                {"num_key_value_heads", shape.keyWidth / kHeadSize},
                                {"vocab_size", shape.vocabulary}};
    writeFile(folder / "config.json", config.dump());
    writeFile(folder / "tokenizer.json", readFile(demo("original/tokenizer.json")));
    return folder;
}

std::vector<fs::path> makeSparsePair(const fs::path& folder, int tensors, Extent extent) {
    const auto [rows, cols] = extent;
    SparseFile original;
    SparseFile packed;
    for (int block = 0; block < tensors; ++block) {
        const std::string layer = concat("layers.", block, ".proj.");
        original.add(layer + "weight", "BF16", {rows, cols}, 2);
        packed.add(layer + "qweight", "I32", {cols / 8, rows}, 4);
        packed.add(layer + "qzeros", "I32", {cols / 128, rows / 8}, 4);
        packed.add(layer + "scales", "F16", {cols / 128, rows}, 2);
    }
    std::vector<fs::path> models{folder / "original", folder / "packed"};
    original.save(models.front());
    packed.save(models.back());
    writeGptqConfig(models.back(), {});
    return models;
}

} // namespace ql::test
