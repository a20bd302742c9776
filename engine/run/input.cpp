#include "engine/run/input.h"

#include "engine/report/import/import.h"

namespace ql {

namespace {

/// Results come first, because they can be large and are then read only once.
Input resultsOrPlan(const std::filesystem::path& path) {
    try {
        return candidatesOf(std::make_shared<Report>(importFile(path)), path);
    } catch (const Error&) {
        if (std::optional<SavedPlan> plan = importPlan(path))
            return std::move(*plan);
        throw;
    }
}

} // namespace

Input openInput(const std::filesystem::path& path) {
    if (isImportable(path))
        return resultsOrPlan(path);
    if (ImportanceFile::recognizes(path))
        return std::make_shared<const ImportanceFile>(path);
    try {
        return std::make_shared<const Model>(path);
    } catch (const SeveralModels& several) {
        return several;
    }
}

const SavedPlan* planIn(const Input& input) {
    if (const auto* results = std::get_if<Results>(&input))
        return !results->empty() && results->front().report->plan ? &*results->front().report->plan : nullptr;
    return std::get_if<SavedPlan>(&input);
}

} // namespace ql
