#include "widgets/models/view_state.h"

#include "widgets/freed_in_background.h"

namespace ql {

const Metric& ViewState::metric() const {
    return *(m_report->reference ? m_metric : m_metricAlone);
}

void ViewState::setReport(Report report, std::vector<CandidateId> shown) {
    const bool gainsHarm = report.hasHarm() && !m_report->hasHarm();
    const bool losesHarm = !report.hasHarm() && m_report->hasHarm();
    if (gainsHarm || (losesHarm && m_metric->display.needsHarm)) {
        m_metric = &rankingMetric(report);
        m_showsStorage = false;
    }
    m_report = freedInBackground(std::make_shared<Report>(std::move(report)));
    m_shown = std::move(shown);
}

void ViewState::resetReport(Report report, std::vector<CandidateId> shown) {
    Q_EMIT aboutToReset();
    if (m_selection) {
        const auto same = std::ranges::find(report.tensors, m_report->tensors[*m_selection]->name, &TensorRecord::name);
        m_selection = same == report.tensors.end()
                          ? std::nullopt
                          : std::optional(static_cast<TensorId>(same - report.tensors.begin()));
    }
    if (m_report->adapter.empty() && !report.adapter.empty())
        m_metric = &ql::metric("delta_retained");
    const bool wasAdapter = m_report->kind() == Report::Kind::AdapterAlone;
    setReport(std::move(report), std::move(shown));
    if (const bool isAdapter = m_report->kind() == Report::Kind::AdapterAlone; isAdapter != wasAdapter)
        m_showsStorageAlone = !isAdapter;
    if (m_report->candidates.empty() || m_report->candidates.front().isAdapter || !offers(*m_report, *m_metricAlone))
        m_metricAlone = &usualMetricAlone(*m_report);
    if ((m_metric->measures == Metric::Measures::Adapter && m_report->adapter.empty()) ||
        (m_metric->display.needsImportance && m_report->importanceFile.empty()))
        m_metric = &defaultMetric();
    Q_EMIT reportReset();
    Q_EMIT changed();
    Q_EMIT selectionChanged();
}

void ViewState::updateReport(Report report, std::vector<CandidateId> shown) {
    setReport(std::move(report), std::move(shown));
    Q_EMIT changed();
}

void ViewState::select(TensorId tensor) {
    if (tensor < m_report->tensors.size() && std::exchange(m_selection, tensor) != tensor)
        Q_EMIT selectionChanged();
}

void ViewState::open(TensorId tensor) {
    select(tensor);
    Q_EMIT tensorOpened();
}

void ViewState::openIn(std::optional<CandidateId> candidate, TensorId tensor,
                       const std::optional<WeightError>& weight) {
    if (candidate && !std::ranges::contains(m_shown, *candidate))
        Q_EMIT candidateWanted(*candidate, 1);
    open(tensor);
    if (weight)
        Q_EMIT weightOpened(weight->row, weight->col);
}

void ViewState::setMetric(const Metric* metric) {
    const bool isAlone = !isEmpty() && !m_report->reference;
    (isAlone ? m_showsStorageAlone : m_showsStorage) = metric == nullptr;
    if (metric != nullptr && (!isAlone || offers(*m_report, *metric)))
        (isAlone ? m_metricAlone : m_metric) = metric;
    Q_EMIT changed();
}

void ViewState::setShowsVectors(bool shows) {
    m_showsVectors = shows;
    Q_EMIT changed();
}

} // namespace ql
