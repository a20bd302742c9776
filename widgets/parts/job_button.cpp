#include "widgets/parts/job_button.h"

#include "engine/core/text.h"
#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QProgressBar>
#include <QToolButton>

namespace ql {
namespace {

constexpr int kProgressSteps = 1000;

} // namespace

JobButton::JobButton(const char* name, QString caption, const QString& toolTip)
    : m_caption(std::move(caption)), m_progress(new QProgressBar), m_button(makeButton(name, {}, toolTip)) {
    m_progress->setRange(0, kProgressSteps);
    m_progress->setTextVisible(false);
    m_progress->setFixedSize(140, 10);
    m_button->setAutoRaise(false);
    fillWith(this, makeRow({m_progress, m_button}));
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    // It does what it says, though the work may have moved on since it was drawn.
    connect(m_button, &QToolButton::clicked, this, [this] { Q_EMIT m_progress->isHidden() ? started() : cancelled(); });
}

void JobButton::showPhase(ScoringBackend::Phase phase, const ScoringProgress& progress) {
    const bool isRunning = phase == ScoringBackend::Phase::Running;
    setVisible(isRunning || phase == ScoringBackend::Phase::Offered);
    m_progress->setVisible(isRunning);
    m_progress->setValue(qRound(progress.share() * kProgressSteps));
    m_button->setText(isRunning ? tr("Cancel")
                                : tr("%1 (about %2)").arg(m_caption, qs(humanDuration(progress.secondsLeft))));
}

} // namespace ql
