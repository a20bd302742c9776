#include "app/window/exporter.h"

#include "engine/core/system.h"
#include "widgets/qt_text.h"

namespace ql {

Exporter::Exporter(Backend& backend) : m_backend(backend) {
    constexpr int kPauseMilliseconds = 10;
    m_timer.setSingleShot(true);
    m_timer.setInterval(kPauseMilliseconds);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        if (m_jobs.front().figures.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            advance();
        if (!m_jobs.empty())
            m_timer.start();
    });
}

Exporter::~Exporter() {
    while (!m_jobs.empty())
        advance();
}

void Exporter::start(const ReportPtr& report, const OutputRequest& request, const ComparisonPtr& comparison) {
    if (request.plotFolder.empty()) {
        m_backend.save(textFiles(report, request));
        return;
    }
    const auto makeFigures = [report, request, comparison] {
        lowerThreadPriority();
        return figuresFor(*report, request, comparison.get());
    };
    m_jobs.push_back({report, request, std::async(std::launch::async, makeFigures)});
    m_timer.start();
}

void Exporter::advance() {
    Job& job = m_jobs.front();
    try {
        const std::vector<StandardFigure>& figures = job.figures.get();
        if (job.plots.size() < figures.size()) {
            job.plots.push_back(plotFile(figures[job.plots.size()].figure, job.request));
            return;
        }
        job.plots.append_range(textFiles(job.report, job.request, figures));
        m_backend.save(std::move(job.plots));
    } catch (const std::exception& error) {
        Q_EMIT failed(tr("The plots were not saved: %1").arg(qs(error.what())));
    }
    m_jobs.pop_front();
}

} // namespace ql
