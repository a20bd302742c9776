#include "app/window/opening.h"

#include "engine/analysis/comparison.h"
#include "engine/containers/locate.h"
#include "engine/report/import/import.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

std::vector<SourcePtr> importedSources(const fs::path& path) {
    const auto report = std::make_shared<const Report>(importFile(path));
    std::vector<SourcePtr> sources;
    for (size_t i = 0; i < report->candidates.size(); ++i)
        sources.push_back(
            std::make_shared<Source>(Source{nullptr, report->candidates[i], {report, i, fs::absolute(path)}}));
    return sources;
}

} // namespace

Opened openPaths(const std::vector<fs::path>& paths, const std::stop_token& stop) {
    Opened opened{.sources = std::vector<std::vector<SourcePtr>>(paths.size())};
    for (size_t i = 0; i < paths.size(); ++i) {
        throwIfCancelled(stop);
        try {
            if (isImportable(paths[i])) {
                opened.sources[i] = importedSources(paths[i]);
            } else if (ImportanceFile::recognizes(paths[i])) {
                opened.importance = std::make_shared<ImportanceFile>(paths[i]);
            } else if (!paths[i].empty()) {
                const auto model = std::make_shared<Model>(paths[i]);
                opened.sources[i] = {std::make_shared<Source>(Source{model, describeModel(*model)})};
            }
        } catch (const SeveralModels& several) {
            opened.choices.insert(opened.choices.end(), several.paths().begin(), several.paths().end());
        } catch (const Error& error) {
            opened.problems << qs(error.what());
        }
    }
    return opened;
}

} // namespace ql
