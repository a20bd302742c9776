#include "engine/report/import/config.h"

#include "engine/overrides/resolver.h"
#include "engine/report/import/imported.h"

namespace ql {

Report reportOfConfig(const ModelConfig& config) {
    const auto overrides = std::make_shared<const Overrides>(resolveAlone(config));
    std::vector<TensorRecord> records;
    for (const LayerOverride& layer : overrides->layers)
        records.push_back({.name = layer.layer + ".weight", .candidates = {Entry()}});
    return importedReport({.candidates = {{.format = overrides->defaults.brief(),
                                           .quantized = true,
                                           .metadata = config.metadata,
                                           .overrides = overrides}},
                           .importedFrom = std::string(Report::kConfig)},
                          std::move(records));
}

} // namespace ql
