#include "app/window/opening.h"

#include "engine/analysis/comparison.h"
#include "engine/run/input.h"
#include "widgets/freed_in_background.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

/// Several folders make one list.
void addFolder(FolderContents contents, Opened& opened) {
    if (!opened.folder) {
        opened.folder = std::move(contents);
        return;
    }
    opened.folder->families.append_range(contents.families);
    opened.folder->importanceMatrices.append_range(contents.importanceMatrices);
    opened.folder->problems.append_range(contents.problems);
}

void add(const Input& input, std::vector<SourcePtr>& sources, Opened& opened, const std::stop_token& stop) {
    if (const SavedPlan* plan = planIn(input))
        opened.plan = *plan;
    if (std::holds_alternative<SavedPlan>(input)) {
        opened.hasExportedPlan = true;
    } else if (const auto* model = std::get_if<ModelPtr>(&input)) {
        sources.push_back(std::make_shared<Source>(Source{freedInBackground(*model), describeModel(**model)}));
    } else if (const auto* results = std::get_if<Results>(&input)) {
        for (StoredCandidate stored : *results) {
            stored.path = fs::absolute(stored.path); // for the list of recent items
            sources.push_back(
                std::make_shared<Source>(Source{nullptr, stored.report->candidates[stored.index], stored}));
        }
    } else if (const auto* several = std::get_if<SeveralModels>(&input)) {
        addFolder(contentsOf(*several, stop), opened);
    } else {
        opened.importance = std::get<ImportancePtr>(input);
    }
}

} // namespace

Opened openPaths(const std::vector<fs::path>& paths, const std::stop_token& stop) {
    Opened opened{.sources = std::vector<std::vector<SourcePtr>>(paths.size())};
    for (size_t i = 0; i < paths.size(); ++i) {
        throwIfCancelled(stop);
        try {
            if (!paths[i].empty())
                add(openInput(paths[i]), opened.sources[i], opened, stop);
        } catch (const Error& error) {
            opened.problems << qs(error.what());
        }
    }
    return opened;
}

} // namespace ql
