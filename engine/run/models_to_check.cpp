#include "engine/run/models_to_check.h"

#include "engine/containers/importance_file.h"
#include "engine/containers/locate.h"
#include "engine/core/text.h"

#include <set>

namespace ql {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> modelsAt(const fs::path& path) {
    try {
        std::ignore = locateModel(path);
    } catch (const SeveralModels& several) {
        return several.paths();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): opening it will say why
    }
    return {path};
}

/// Equal for all paths that lead to one model.
fs::path identityOf(const fs::path& path) {
    try {
        const Location location = locateModel(path);
        std::error_code ignored;
        // In the Hugging Face cache, models that differ only in their configs share the blobs of their weights.
        const fs::path first = location.folder / location.files.front();
        return lowerCase(first.extension().string()) == ".gguf" ? fs::weakly_canonical(first, ignored) : first;
    } catch (const Error&) {
        return path;
    }
}

} // namespace

ModelsToCheck modelsToCheck(const std::vector<fs::path>& given, const fs::path& reference) {
    std::vector<fs::path> all;
    for (const fs::path& path : given)
        all.append_range(modelsAt(path));
    if (all.size() == 1)
        return {.paths = all};

    ModelsToCheck models;
    const fs::path ofReference = reference.empty() ? fs::path() : identityOf(reference);
    std::set<fs::path> seen;
    for (const fs::path& path : all) {
        const fs::path identity = identityOf(path);
        const auto leaveOut = [&](std::string_view why) {
            models.leftOut.push_back(concat(path.string(), " is left out: ", why));
        };
        if (!seen.insert(identity).second)
            continue;
        if (identity == ofReference)
            leaveOut("it is the reference");
        else if (ImportanceFile::recognizes(path))
            leaveOut("it is an importance matrix");
        else if (!reference.empty() && isAccessory(path) && !isAccessory(reference))
            leaveOut("it is no model by itself; check it without the reference");
        else
            models.paths.push_back(path);
    }
    if (models.paths.empty())
        throw Error(concat("there is no model to check: ", join(models.leftOut, "; ")));
    return models;
}

} // namespace ql
