#include "app/window/exporter.h"

#include "engine/core/system.h"
#include "widgets/qt_text.h"

#include <ranges>

namespace ql {

Exporter::Exporter(Backend& backend) : m_backend(backend) {
    constexpr int kPauseMilliseconds = 10;
    m_timer.setSingleShot(true);
    m_timer.setInterval(kPauseMilliseconds);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        if (const auto& coming = m_jobs.front().coming;
            !coming.valid() || coming.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            advance();
        if (!m_jobs.empty())
            m_timer.start();
    });
}

Exporter::~Exporter() {
    disconnect(); // its owner is being destroyed too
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
        if (job.coming.valid()) {
            std::vector<StandardFigure> figures = job.coming.get();
            job.files = textFiles(job.report, job.request, figures);
            job.undrawn.assign_range(figures | std::views::as_rvalue);
            return;
        }
        if (!job.undrawn.empty()) {
            // The card comes last, so that it is there only when its plots are.
            job.files.insert(job.files.begin(), plotFile(std::move(job.undrawn.front().figure), job.request));
            job.undrawn.pop_front();
            return;
        }
        m_backend.save(std::move(job.files));
    } catch (const std::exception& error) {
        Q_EMIT failed(tr("The plots were not saved: %1").arg(qs(error.what())));
    }
    m_jobs.pop_front();
}

} // namespace ql
