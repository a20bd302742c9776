#include "app/cli/inputs.h"

#include "app/cli/output_files.h"
#include "app/cli/terminal.h"
#include "engine/analysis/parts.h"
#include "engine/analysis/report_cache.h"
#include "engine/pairing/adapter.h"
#include "engine/report/import/import.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

/// A folder of several models stands for all of them but the reference.
std::vector<ModelPtr> candidatesAt(const fs::path& path, const Model& reference) {
    std::vector<ModelPtr> models;
    try {
        models.push_back(std::make_shared<Model>(path));
    } catch (const SeveralModels& several) {
        for (const fs::path& one : several.paths()) {
            auto model = std::make_shared<Model>(one);
            if (model->checkpoint().files.front()->path != reference.checkpoint().files.front()->path)
                models.push_back(std::move(model));
        }
    }
    if (models.empty())
        throw Error(path.string(), "holds no model but the reference");
    if (models.front()->isAdapter() && !reference.isAdapter())
        throw Error(path.string(), "is a LoRA adapter; give the merged model, and this with --adapter");
    return models;
}

void appendStored(const fs::path& path, std::vector<StoredCandidate>& stored) {
    std::ranges::move(candidatesOf(std::make_shared<Report>(importFile(path)), path), std::back_inserter(stored));
}

} // namespace

Inputs::Inputs(const Arguments& arguments, const std::vector<fs::path>& paths) : m_arguments(arguments) {
    if (isImportable(paths.front()))
        importAll(paths);
    else
        pairAll(paths);
}

void Inputs::importAll(const std::vector<fs::path>& paths) {
    std::vector<StoredCandidate> stored;
    if (paths.size() == 1) {
        m_outline = importFile(paths.front());
    } else {
        for (const fs::path& path : paths) {
            if (!isImportable(path))
                throw Error(paths.front().string(), "is not a model, so it cannot be the reference");
            appendStored(path, stored);
        }
        m_outline = joinedReport(stored);
    }
    checkOutputs(m_arguments.outputs, m_arguments.plan.file, [&](const fs::path& output) {
        const bool savesAgain = output == m_arguments.outputs.json && m_outline.importedFrom.empty() && stored.empty();
        for (const fs::path& path : savesAgain ? std::vector<fs::path>() : paths)
            StoredCandidate{.path = path}.refuseAsOutput(output);
    });
}

void Inputs::pairAll(const std::vector<fs::path>& paths) {
    const ModelPtr first = std::make_shared<Model>(paths.front());
    Extras extras{m_arguments.only,
                  m_arguments.importance.empty() ? nullptr : std::make_shared<ImportanceFile>(m_arguments.importance),
                  m_arguments.adapter.empty() ? nullptr : openAdapter(m_arguments.adapter)};
    std::vector<ModelPtr> candidates;
    std::vector<bool> isStored;
    for (const fs::path& path : std::span(paths).subspan(1)) {
        if (isImportable(path))
            appendStored(path, extras.stored);
        else
            std::ranges::move(candidatesAt(path, *first), std::back_inserter(candidates));
        isStored.resize(candidates.size() + extras.stored.size(), isImportable(path));
    }
    if (candidates.empty() && !extras.stored.empty())
        throw Error(paths.back().string(), "is not a model; reports by themselves open with `quantloupe inspect`");
    std::array<size_t, 2> next{0, candidates.size()};
    for (const bool stored : isStored)
        m_order.push_back(next.at(stored ? 1 : 0)++);
    m_comparison = candidates.empty() ? std::make_shared<Comparison>(nullptr, std::vector{first}, std::move(extras))
                                      : std::make_shared<Comparison>(first, candidates, std::move(extras));
    if (m_comparison->jobs().empty())
        throw Error("--only matches no tensor");
    checkOutputs(m_arguments.outputs, m_arguments.plan.file,
                 [&](const fs::path& output) { m_comparison->refuseAsOutput(output); });
    m_outline = m_comparison->outline();
}

Report Inputs::measured() && {
    if (!m_comparison)
        return m_outline;
    const auto cache = m_arguments.usesCache && !m_arguments.part
                           ? std::optional(ReportCache(*m_comparison, m_arguments.analysis.exact))
                           : std::nullopt;
    if (std::optional<Report> cached = cache ? cache->load() : std::nullopt)
        return std::move(*cached);
    auto analysis = std::make_unique<Analysis>(m_comparison, std::move(m_outline), m_arguments.analysis);
    const auto [number, count] = m_arguments.part.value_or(std::pair(0, 0));
    if (m_arguments.part)
        analysis->keepOnly(jobsOfPart(*m_comparison, number, count));
    {
        const ProgressLine progress([&] { return analysis->progress(); });
        analysis->run();
    }
    Report report = analysis->snapshot();
    if (m_arguments.part)
        report = partOf(std::move(report), *m_comparison, number, count, m_arguments.analysis.exact);
    m_comparison.reset();
    analysis.reset();
    if (cache)
        cache->store(report);
    return inOrder(std::move(report), m_order);
}

} // namespace ql
