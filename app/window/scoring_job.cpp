#include "app/window/scoring_job.h"

namespace ql {
namespace {

/// A measurement that takes longer waits for the user's word.
constexpr double kSecondsToStartUnasked = 20;

} // namespace

ScoringJob::ScoringJob() {
    connect(&m_lane, &Lane::failed, this, [this](const QString& message) {
        m_refusal = message;
        enter(Phase::Refused);
        Q_EMIT resultsChanged();
    });
}

void ScoringJob::clear(bool isComing) {
    m_lane.stop();
    m_run.reset();
    m_scoring.reset();
    enter(isComing ? Phase::Waiting : Phase::Unavailable);
}

void ScoringJob::offer(std::shared_ptr<Run> run, bool mayStart) {
    const bool hasReference = run->comparison() && run->comparison()->reference();
    clear(hasReference);
    if (!hasReference)
        return;
    m_run = std::move(run);
    m_mayStart = mayStart;
    prepare();
}

void ScoringJob::choose(Choice choice) {
    m_choice = std::move(choice);
    if (m_run)
        offer(m_run, true);
}

void ScoringJob::prepare() {
    m_lane.restart([this, run = m_run, choice = m_choice](const std::stop_token& stop) {
        if (run->snapshot().hasOutputError()) // of another text
            run->setOutputErrors({});
        ScoringRequest request{.size = {.tokens = choice.tokens}, .runsControls = true};
        if (!choice.text.empty())
            request.text = std::make_shared<ScoringText>(ScoringText::ofFile(choice.text, ScoringText::Kind::Text));
        const auto scoring = std::make_shared<Scoring>(*run->comparison(), std::move(request), stop);
        if (const Scoring::Results known = scoring->results(); !known.empty())
            run->setOutputErrors(known);
        return [this, scoring, seconds = scoring->progress().secondsLeft] {
            m_scoring = scoring;
            Q_EMIT resultsChanged();
            settle();
            if (m_mayStart && seconds < kSecondsToStartUnasked)
                start();
        };
    });
}

void ScoringJob::start() {
    if (m_phase != Phase::Offered)
        return;
    m_lane.restart([this, run = m_run, scoring = m_scoring](const std::stop_token& stop) {
        scoring->run(stop, [&] {
            run->setOutputErrors(scoring->results());
            QMetaObject::invokeMethod(this, &ScoringJob::resultsChanged, Qt::QueuedConnection);
        });
        return [this] { settle(); };
    });
    enter(Phase::Running);
}

void ScoringJob::cancel() {
    m_mayStart = false;
    if (m_phase != Phase::Running)
        return;
    enter(Phase::Waiting);
    // What is left to do is known only when the run has ended, which the lane's next job waits for.
    m_lane.restart([this](const std::stop_token& /*stop*/) { return [this] { settle(); }; });
}

void ScoringJob::settle() {
    enter(m_scoring->isFinished() ? Phase::Done : Phase::Offered);
}

void ScoringJob::enter(Phase phase) {
    m_phase = phase;
    Q_EMIT changed();
}

} // namespace ql
