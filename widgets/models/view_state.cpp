#include "widgets/models/view_state.h"

namespace ql {

const Metric& ViewState::metric() const {
    return *(m_report->reference ? m_metric : m_metricAlone);
}

void ViewState::resetReport(Report report, std::vector<size_t> shown) {
    const std::string selected = m_selection ? m_report->tensors[*m_selection]->name : "";
    const auto same = std::ranges::find(report.tensors, selected, &TensorRecord::name);
    m_selection = same == report.tensors.end() ? std::nullopt : std::optional<TensorId>(same - report.tensors.begin());
    m_report = std::make_shared<Report>(std::move(report));
    m_shown = std::move(shown);
    Q_EMIT reportReset();
    Q_EMIT changed();
    Q_EMIT selectionChanged();
}

void ViewState::updateReport(Report report, std::vector<size_t> shown) {
    m_report = std::make_shared<Report>(std::move(report));
    m_shown = std::move(shown);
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

void ViewState::setMetric(const Metric* metric) {
    const bool isAlone = !isEmpty() && !m_report->reference;
    (isAlone ? m_showsStorageAlone : m_showsStorage) = metric == nullptr;
    if (metric != nullptr && (!isAlone || metric->measures == Metric::Measures::Size))
        (isAlone ? m_metricAlone : m_metric) = metric;
    Q_EMIT changed();
}

void ViewState::setShowsVectors(bool shows) {
    m_showsVectors = shows;
    Q_EMIT changed();
}

} // namespace ql
