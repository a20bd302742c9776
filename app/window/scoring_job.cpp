#include "app/window/scoring_job.h"

#include "widgets/qt_text.h"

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
    m_harm.reset();
    m_curvatures.reset();
    m_isHarmStarted = false;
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
        run->setHarms({});
        ScoringRequest request{.size = {.tokens = choice.tokens}, .runsControls = true};
        if (!choice.text.empty())
            request.text = std::make_shared<ScoringText>(ScoringText::ofFile(choice.text, ScoringText::Kind::Text));
        const auto scoring = std::make_shared<Scoring>(*run->comparison(), std::move(request), stop);
        if (const Scoring::Results known = scoring->results(); !known.empty())
            run->setOutputErrors(known);
        std::shared_ptr<HarmRun> harm;
        QString harmRefusal;
        try {
            harm = std::make_shared<HarmRun>(scoring->reference(), run->comparison(), true);
            run->setHarms(harm->harms());
        } catch (const TooManyTokens& error) {
            harmRefusal = qs(error.what());
        }
        return [this, scoring, harm, harmRefusal, seconds = scoring->progress().secondsLeft] {
            m_scoring = scoring;
            m_harm = harm;
            m_harmRefusal = harmRefusal;
            m_curvatures = harm ? harm->curvatures() : nullptr;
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

ScoringBackend::Phase ScoringJob::harmPhase() const {
    if (m_phase == Phase::Unavailable || m_phase == Phase::Waiting || m_phase == Phase::Refused)
        return m_phase;
    if (!m_harm)
        return Phase::Refused;
    if (m_isHarmStarted)
        return Phase::Running;
    return m_harm->isFinished() ? Phase::Done : Phase::Offered;
}

ScoringProgress ScoringJob::harmProgress() const {
    ScoringProgress all = m_harm ? m_harm->progress() : ScoringProgress();
    all.secondsLeft += progress().secondsLeft;
    return all;
}

void ScoringJob::startHarm() {
    if (harmPhase() != Phase::Offered)
        return;
    start();
    m_isHarmStarted = true;
    m_lane.start([this, run = m_run, harm = m_harm](const std::stop_token& stop) -> std::function<void()> {
        try {
            harm->run(stop);
        } catch (const Error& error) {
            return [this, refusal = qs(error.problem().ownedBy(Problem::Owner::Reference).text())] {
                m_harm.reset();
                m_harmRefusal = refusal;
                settleHarm();
            };
        }
        run->setHarms(harm->harms());
        return [this] { settleHarm(); };
    });
    Q_EMIT changed();
}

void ScoringJob::settleHarm() {
    m_isHarmStarted = false;
    m_curvatures = m_harm ? m_harm->curvatures() : nullptr;
    Q_EMIT resultsChanged();
    settle();
}

void ScoringJob::cancel() {
    m_mayStart = false;
    if (m_phase != Phase::Running && !m_isHarmStarted)
        return;
    enter(Phase::Waiting);
    // What is left to do is known only when the run has ended, which the lane's next job waits for.
    m_lane.restart([this](const std::stop_token& /*stop*/) { return [this] { settleHarm(); }; });
}

void ScoringJob::settle() {
    enter(m_scoring->isFinished() ? Phase::Done : Phase::Offered);
}

void ScoringJob::enter(Phase phase) {
    m_phase = phase;
    Q_EMIT changed();
}

} // namespace ql
