#include "engine/run/run.h"

#include "engine/audit/auditor.h"
#include "engine/findings/findings.h"

namespace ql {
namespace {

ComparisonPtr pair(const std::vector<ModelPtr>& models, Extras extras) {
    if (models.size() == 1)
        return std::make_shared<Comparison>(nullptr, models, std::move(extras));
    return std::make_shared<Comparison>(models.front(), std::vector(models.begin() + 1, models.end()),
                                        std::move(extras));
}

/// Replaces the harm of the candidates whose weights are at hand.
Report withHarms(Report report, const Comparison& comparison, const std::vector<std::optional<TensorHarms>>& harms) {
    for (const CandidateId candidate : IdRange<CandidateId>(comparison.candidates().size())) {
        const TensorHarms* own = candidate < harms.size() && harms[candidate] ? &*harms[candidate] : nullptr;
        const bool hadHarm = std::exchange(report.candidates[candidate].hasHarm, own != nullptr);
        if (!hadHarm && own == nullptr)
            continue;
        for (const TensorId tensor : IdRange<TensorId>(comparison.jobs().size())) {
            auto record = std::make_shared<TensorRecord>(*report.tensors[tensor]);
            Entry& entry = record->candidates[candidate];
            entry.harm = {};
            if (own != nullptr && own->contains(tensor) && entry.sums)
                entry.harm = own->at(tensor);
            report.tensors[tensor] = std::move(record);
        }
    }
    return report;
}

} // namespace

Run::Run(RunRequest request) : m_threads(request.options.threads) {
    if (request.models.empty()) {
        m_report = std::make_unique<ReportBuilder>(joinedReport(request.extras.stored));
        return;
    }
    m_comparison = pair(request.models, std::move(request.extras));
    Report outline = m_comparison->outline(request.depth);
    if (m_comparison->extras().share)
        markAsPart(outline, *m_comparison, request.options.exact);
    m_report = std::make_unique<ReportBuilder>(std::move(outline));
    if (request.depth == Depth::Headers)
        return;
    m_analysis = std::make_unique<Analysis>(m_comparison, *m_report, request.options);
    if (request.usesCache)
        m_cache.emplace(*m_comparison, request.options.exact);
}

void Run::prioritize(TensorId tensor) {
    if (m_analysis)
        m_analysis->prioritize(tensor);
}

bool Run::audit(const std::stop_token& stop) {
    if (!m_comparison || !m_audits.empty())
        return true;
    try {
        withThreads(m_threads,
                    [&] { m_audits = auditModels(m_comparison->reference(), m_comparison->candidates(), stop); });
    } catch (const Cancelled&) {
        return false;
    }
    m_report->setAudits(m_audits);
    return true;
}

Ending Run::execute(const std::stop_token& stop) {
    if (!audit(stop))
        return Ending::Cancelled;
    if (std::optional<Report> cached = m_cache ? m_cache->load() : std::nullopt) {
        m_report->replaceAll(std::move(*cached));
        // The cache's key knows neither the tokenizer nor what else lies in the folder.
        m_report->setAudits(m_audits);
        updateFindings();
        return Ending::FromCache;
    }
    if (m_analysis && !m_analysis->run(stop))
        return Ending::Cancelled;
    updateFindings();
    return Ending::Finished;
}

void Run::setOutputErrors(const Scoring::Results& results) {
    m_report->setOutputErrors(results, m_comparison->candidates().size());
    updateFindings();
}

void Run::setHarms(const std::vector<std::optional<TensorHarms>>& harms) {
    m_report->replaceAll(withHarms(snapshot(), *m_comparison, harms));
}

void Run::updateFindings() {
    m_report->setFindings(withFindings(snapshot()).findings);
}

void Run::keep() const {
    if (!m_cache)
        return;
    // Output error and harm have entries of their own, for each text.
    Report report = withHarms(snapshot(), *m_comparison, {});
    if (report.hasOutputError()) {
        for (ModelInfo& candidate : report.candidates)
            candidate.output = {};
        report = withFindings(std::move(report));
    }
    m_cache->store(report);
}

} // namespace ql
