#include "engine/report/import/foreign_json.h"

#include "engine/containers/manifest.h"
#include "engine/core/text.h"
#include "engine/overrides/resolver.h"
#include "engine/report/import/imported.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

std::optional<Shape> shapeOf(const Json& dims) {
    std::vector<std::optional<int64_t>> sizes;
    std::ranges::transform(dims, std::back_inserter(sizes), integerOf);
    return dims.is_array() ? checkedShape(sizes) : std::nullopt;
}

/// Makes the entries of damaged members, with their lines.
class Damage {
public:
    Damage(const fs::path& path, std::string_view text) : m_file(path.filename().string()), m_text(text) {}

    Entry of(const std::string& key, std::string_view cause) {
        std::string where = m_file;
        if (m_searched < kMostSearched) {
            const std::string_view before = m_text.substr(0, m_text.find(concat('"', key, '"')));
            m_searched += before.size();
            where += concat(", line ", std::ranges::count(before, '\n') + 1);
        }
        return damagedEntry(Error(where, key, cause));
    }

private:
    /// Each search starts at the top.
    static constexpr size_t kMostSearched = 200'000'000;

    std::string m_file;
    std::string_view m_text;
    size_t m_searched = 0;
};

/// The modules are listed once for the whole model, or by shard, or both.
Json mergedModules(const Json& root) {
    Json modules = member(root, "applied").is_object() ? member(root, "applied") : Json::object();
    for (const Json& shard : member(root, "shards")) {
        if (const Json& own = member(shard, "applied"); own.is_object())
            modules.insert(own.begin(), own.end());
    }
    return modules;
}

Report reportOfMerge(const Json& root, const Json& modules, const std::string& text, const fs::path& path) {
    Importer importer(Origin::MergeReport);
    Damage damage(path, text);
    ModelInfo& model = importer.report.candidates.emplace_back(
        ModelInfo{.label = path.stem().string(), .format = "merged LoRA", .isAdapter = true});
    for (const auto& [key, value] : root.items()) {
        // Of the merger's folders, only the names have a place in a shared report.
        if (value.is_primitive())
            model.metadata.emplace_back(key, key.ends_with("_dir") ? fs::path(displayText(value)).filename().string()
                                                                   : displayText(value));
    }
    if (const std::string status = textOf(member(root, "status")).value_or("PASS"); upperCase(status) != "PASS")
        model.notes.push_back("the merge ended with the status " + status);
    for (const auto& [name, module] : modules.items()) {
        TensorRecord& record = importer.record(textOf(member(module, "base_key")).value_or(name + ".weight"));
        record.shape = shapeOf(member(module, "shape"));
        const auto number = [&own = module](std::string_view key) { return numberOf(member(own, key)); };
        const int64_t rank = integerOf(member(module, "rank")).value_or(0);
        if (!record.shape || rank <= 0 || !number("alpha") || !number("scale") || !number("delta_max_abs") ||
            !number("delta_mean_abs")) {
            Importer::entry(record) = damage.of(
                name, "it needs a shape, and numbers for rank, alpha, scale, delta_max_abs and delta_mean_abs");
            continue;
        }
        const int64_t count = elementCount(*record.shape);
        const double mean = number("delta_mean_abs").value_or(0);
        Entry& entry = Importer::entry(record) = {.delta = Delta{.rank = rank,
                                                                 .alpha = number("alpha").value_or(0),
                                                                 .scale = number("scale").value_or(0),
                                                                 .count = count,
                                                                 .absolute = mean * static_cast<double>(count),
                                                                 .peak = number("delta_max_abs").value_or(0)},
                                                  .stated = {{"delta_mean_abs", mean}}};
        if (const std::string dtype = textOf(member(module, "dtype")).value_or(""); isPlainFormat(dtype))
            entry.storage = storageOf(record.name, dtype, *record.shape);
    }
    return importer.finish();
}

Report reportOfManifest(const Json& root, const std::string& text, const fs::path& path) {
    Importer importer(Origin::TrellisManifest);
    Damage damage(path, text);
    importer.candidateLabelled(path.stem().string());
    std::map<std::string, uint64_t> bytesOfLayer;
    for (const auto& [name, array] : root.items()) {
        const std::string layer = name.substr(0, name.rfind('.'));
        const std::optional<Shape> shape = shapeOf(member(array, "shape"));
        const std::string dtype = textOf(member(array, "dtype")).value_or("");
        if (array.contains("quant"))
            continue;
        if (!shape || !isPlainFormat(dtype)) {
            Importer::entry(importer.record(member(root, layer).contains("quant") ? layer + ".weight" : name)) =
                damage.of(name, "it needs a shape and a dtype");
        } else if (member(root, layer).contains("quant") && !name.ends_with(".bias")) {
            bytesOfLayer[layer] += storageOf(name, dtype, *shape).bytes;
        } else {
            importer.record(name).shape = shape;
            Importer::entry(importer.record(name)) = {.storage = storageOf(name, dtype, *shape)};
        }
    }
    for (const auto& [layer, entry] : root.items()) {
        if (!entry.contains("quant") || isFailure(Importer::entry(importer.record(layer + ".weight")).status))
            continue;
        TensorRecord& record = importer.record(layer + ".weight");
        record.shape = checkedShape({integerOf(member(entry, "n_out")), integerOf(member(entry, "k_in"))});
        const int64_t bits = integerOf(member(entry, "K")).value_or(0);
        if (!record.shape || bits < 1 || bits > 8) {
            Importer::entry(record) = damage.of(layer, "it needs n_out, k_in, and a K from 1 to 8");
            continue;
        }
        Importer::entry(record) = {.storage = Storage{.name = record.name,
                                                      .format = concat("trellis-", bits, "bit"),
                                                      .dtype = std::string(describe(DType::U32).torchName),
                                                      .quantized = true,
                                                      .bits = static_cast<int>(bits),
                                                      .bytes = bytesOfLayer[layer],
                                                      .weights = elementCount(*record.shape)}};
    }
    return importer.finish();
}

Report reportOfConfig(const ModelConfig& config, const fs::path& path) {
    const auto overrides = std::make_shared<const Overrides>(resolveAlone(config));
    Importer importer(Origin::Config);
    importer.report.candidates = {{.label = path.stem().string(),
                                   .format = overrides->defaults.brief(),
                                   .quantized = true,
                                   .metadata = config.metadata,
                                   .overrides = overrides}};
    for (const LayerOverride& layer : overrides->layers)
        Importer::entry(importer.record(layer.layer + ".weight")) = {};
    return importer.finish();
}

} // namespace

std::optional<Report> reportOfForeignJson(const Json& root, const std::string& text, const fs::path& path) {
    if (const Json modules = mergedModules(root); !modules.empty())
        return reportOfMerge(root, modules, text, path);
    if (Manifest::recognizes(root))
        return reportOfManifest(root, text, path);
    const ModelConfig config = configOfText(text, path);
    return config.quantization ? std::optional(reportOfConfig(config, path)) : std::nullopt;
}

} // namespace ql
