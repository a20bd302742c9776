#pragma once

#include "engine/run/run.h"
#include "widgets/models/lane.h"
#include "widgets/models/scoring_backend.h"

namespace ql {

/// The bridge's work on output error and harm, for one run at a time.
class ScoringJob : public ScoringBackend {
    Q_OBJECT

public:
    ScoringJob();

    /// Stops, and lets go of the run. If `isComing`, another is about to be offered.
    void clear(bool isComing);
    /// Checks the run's models and takes what the cache has. If it `mayStart`, it does so by itself when the rest is
    /// quick.
    void offer(std::shared_ptr<Run> run, bool mayStart);
    [[nodiscard]] const Lane& lane() const { return m_lane; }

    [[nodiscard]] Phase phase() const override { return m_phase; }
    [[nodiscard]] ScoringProgress progress() const override {
        return m_scoring ? m_scoring->progress() : ScoringProgress();
    }
    [[nodiscard]] QString refusal() const override { return m_refusal; }
    [[nodiscard]] const Choice& choice() const override { return m_choice; }
    void choose(Choice choice) override;
    void start() override;
    [[nodiscard]] Phase harmPhase() const override;
    [[nodiscard]] ScoringProgress harmProgress() const override;
    [[nodiscard]] QString harmRefusal() const override { return m_phase == Phase::Refused ? m_refusal : m_harmRefusal; }
    void startHarm() override;
    /// Null until harm is measured.
    [[nodiscard]] const CurvaturesPtr& curvatures() const { return m_curvatures; }

    void cancel() override;

Q_SIGNALS:
    /// The run's report has other output errors or harms than before.
    void resultsChanged();

private:
    void prepare();
    void settle();
    /// For when the lane is idle.
    void settleHarm();
    void enter(Phase phase);

    Choice m_choice;
    Phase m_phase = Phase::Unavailable;
    QString m_refusal;
    bool m_mayStart = false;
    std::shared_ptr<Run> m_run;
    std::shared_ptr<Scoring> m_scoring;
    std::shared_ptr<HarmRun> m_harm; ///< null if it is refused
    QString m_harmRefusal;
    bool m_isHarmStarted = false;
    CurvaturesPtr m_curvatures;
    Lane m_lane; ///< last, so that its work ends before the rest goes
};

} // namespace ql
