#pragma once

#include "engine/figures/heatmaps.h"
#include "widgets/models/backend.h"

#include <QObject>

namespace ql {

/// What the views show at one moment. Another thread can hold it.
struct Scene {
    ReportPtr report;
    std::vector<CandidateId> shown;
    const Metric* metric = nullptr;
    bool withVectors = false;

    [[nodiscard]] FigureOptions figureOptions() const { return {shown, metric, withVectors}; }
};

/// What all views share: the latest report, which candidates are A and B, the selection and the metric.
class ViewState : public QObject {
    Q_OBJECT

public:
    explicit ViewState(Backend& backend, QObject* parent = nullptr) : QObject(parent), m_backend(backend) {}

    [[nodiscard]] Backend& backend() const { return m_backend; }
    [[nodiscard]] bool isEmpty() const { return m_report->candidates.empty(); }
    [[nodiscard]] const Report& report() const { return *m_report; }
    [[nodiscard]] const ReportPtr& sharedReport() const { return m_report; }
    /// Indices of the one or two candidates in view.
    [[nodiscard]] const std::vector<CandidateId>& shown() const { return m_shown; }
    [[nodiscard]] std::optional<TensorId> selection() const { return m_selection; }
    /// Always one that the report can hold.
    [[nodiscard]] const Metric& metric() const;
    /// Whether the overview is coloured by storage type instead of the metric.
    [[nodiscard]] bool showsStorage() const { return m_report->reference ? m_showsStorage : m_showsStorageAlone; }
    [[nodiscard]] Scene scene() const { return {m_report, m_shown, &metric(), m_showsVectors}; }

    /// A report of other tensors. The selection stays if its name is still there.
    void resetReport(Report report, std::vector<CandidateId> shown);
    /// The same tensors, with more results, other labels or other candidates in view.
    void updateReport(Report report, std::vector<CandidateId> shown);
    void select(TensorId tensor);
    /// Selects, and asks for the Tensor view.
    void open(TensorId tensor);
    /// The same, with that candidate in view, and at that weight.
    void openIn(std::optional<CandidateId> candidate, TensorId tensor, const std::optional<WeightError>& weight);
    /// Null chooses the storage type.
    void setMetric(const Metric* metric);
    void setShowsVectors(bool shows);

Q_SIGNALS:
    /// Work on the present report is about to lose its point.
    void aboutToReset();
    /// Tensor ids have changed their meaning. changed() follows.
    void reportReset();
    /// Anything but the selection.
    void changed();
    void selectionChanged();
    void tensorOpened();
    void weightOpened(int64_t row, int64_t col);
    /// It should be in view, at that place of shown().
    void candidateWanted(CandidateId candidate, size_t place);
    /// Work for a view has thrown.
    void failed(const QString& message);

private:
    /// Harm is shown once it is measured, and only while there is some.
    void setReport(Report report, std::vector<CandidateId> shown);

    Backend& m_backend;
    ReportPtr m_report = std::make_shared<Report>();
    std::vector<CandidateId> m_shown;
    std::optional<TensorId> m_selection;
    const Metric* m_metric = &defaultMetric();
    const Metric* m_metricAlone = &ql::metric("bits_per_weight");
    bool m_showsStorage = false;
    bool m_showsStorageAlone = true;
    bool m_showsVectors = false;
};

} // namespace ql
