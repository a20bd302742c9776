#include "engine/run/output.h"

#include "engine/containers/locate.h"
#include "engine/core/files.h"

#include <algorithm>

namespace ql {

namespace fs = std::filesystem;

InputFiles::InputFiles(const std::vector<ModelPtr>& models, const Extras& extras)
    : m_ofModels(filesOf(models, extras)) {
    for (const StoredCandidate& stored : extras.stored)
        add(stored.path);
    if (!models.empty() || extras.stored.empty())
        return;
    const ReportPtr& report = extras.stored.front().report;
    const auto own = static_cast<size_t>(std::ranges::count(extras.stored, report, &StoredCandidate::report));
    m_isOneWholeReport = !report->isImported() && own == extras.stored.size() && own == report->candidates.size();
}

void InputFiles::refuseAsOutput(const fs::path& path, bool isReport) const {
    std::error_code ignored;
    const auto isSame = [&](const fs::path& one, const fs::path& other) { return fs::equivalent(one, other, ignored); };
    const fs::path folder = fs::absolute(path).parent_path();
    const bool mayBelongToModel = fs::exists(path, ignored) && isFileOfAModel(path.filename().string());
    for (const SourceFile& file : m_ofModels) {
        if (isSame(path, file.path) || (mayBelongToModel && isSame(folder, file.path.parent_path())))
            throw Error(path.string(), "is one of the model's own files, which are never written to");
    }
    for (const fs::path& results : m_results) {
        if (isSame(path, results) && !(isReport && m_isOneWholeReport))
            throw Error(path.string(), "is the report that is being read");
    }
    if (!m_text.empty() && isSame(path, m_text))
        throw Error(path.string(), "is the text that is being read");
}

void writeOutput(const OutputFile& file, const InputFiles& inputs, const std::stop_token& stop) {
    inputs.refuseAsOutput(file.path, file.isReport);
    const std::string bytes = file.makeBytes();
    throwIfCancelled(stop);
    if (file.createsFolder)
        createFolder(file.path.parent_path());
    writeWholeFile(file.path, bytes);
}

} // namespace ql
