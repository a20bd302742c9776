#include "tests/support/helpers.h"

#include "engine/pairing/adapter.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace ql::test {

Sandbox::Sandbox() {
    for (const auto& [variable, name] :
         {std::pair{"XDG_CACHE_HOME", "cache"}, {"XDG_CONFIG_HOME", "config"}, {"HF_HUB_CACHE", "hub"}})
        qputenv(variable, (*this / name).c_str());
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

std::vector<fs::path> makeSparsePair(const fs::path& folder, int tensors, Extent extent) {
    const auto [rows, cols] = extent;
    std::vector<fs::path> models{folder / "original", folder / "packed"};
    for (const fs::path& model : models) {
        nlohmann::json header;
        int64_t end = 0;
        const auto add = [&](const std::string& name, const char* dtype, const Shape& shape, int64_t elementBytes) {
            const int64_t begin = std::exchange(end, end + elementCount(shape) * elementBytes);
            header[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, end}}};
        };
        for (int block = 0; block < tensors; ++block) {
            const std::string layer = concat("layers.", block, ".proj.");
            if (model == models.front()) {
                add(layer + "weight", "BF16", {rows, cols}, 2);
            } else {
                add(layer + "qweight", "I32", {cols / 8, rows}, 4);
                add(layer + "qzeros", "I32", {cols / 128, rows / 8}, 4);
                add(layer + "scales", "F16", {cols / 128, rows}, 2);
            }
        }
        const std::string start = safetensorsStart(header.dump());
        writeFile(model / "model.safetensors", start);
        fs::resize_file(model / "model.safetensors", start.size() + static_cast<uint64_t>(end));
    }
    writeGptqConfig(models.back(), {});
    return models;
}

} // namespace ql::test
