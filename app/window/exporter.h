#pragma once

#include "app/outputs.h"
#include "widgets/models/backend.h"

#include <QObject>
#include <QTimer>

#include <deque>
#include <future>

namespace ql {

/// Exports a report without holding up the window. Its figures are made on another thread, and as only the GUI thread
/// can draw them, that draws one at a time. Destroying it finishes what was asked for.
class Exporter : public QObject {
    Q_OBJECT

public:
    /// `backend` gets the files to save, and must outlive it.
    explicit Exporter(Backend& backend);
    ~Exporter() override;
    Exporter(const Exporter&) = delete;
    Exporter& operator=(const Exporter&) = delete;

    /// `comparison` may be null.
    void start(const ReportPtr& report, const OutputRequest& request, const ComparisonPtr& comparison);

Q_SIGNALS:
    void failed(const QString& message);

private:
    struct Job {
        ReportPtr report;
        OutputRequest request;
        std::future<std::vector<StandardFigure>> coming;
        std::deque<StandardFigure> undrawn; ///< once they have come
        std::vector<OutputFile> files;
    };

    /// Draws the next plot of the first job, or hands that job over. It waits for the figures if it must.
    void advance();

    Backend& m_backend;
    std::deque<Job> m_jobs;
    QTimer m_timer;
};

} // namespace ql
