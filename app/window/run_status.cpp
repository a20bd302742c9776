#include "app/window/run_status.h"

#include "engine/core/text.h"
#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QProgressBar>
#include <QToolButton>

namespace ql {

namespace {

using Activity = EngineBridge::Activity;

constexpr int kSteps = 1000;

QString textOf(const Activity& activity) {
    const std::array titles{QObject::tr("Opening"),        QObject::tr("Measuring"),  QObject::tr("Running the models"),
                            QObject::tr("Measuring harm"), QObject::tr("Simulating"), QObject::tr("Saving"),
                            QObject::tr("Reading")};
    const QString& title = titles.at(static_cast<size_t>(activity.kind));
    return activity.share ? title + ": " + qs(activity.detail) : title + "…";
}

QString textOf(Ending ending, const Progress& progress) {
    const int percent = progress.totalBytes == 0 ? 0 : qFloor(100 * progress.share());
    switch (ending) {
    case Ending::Finished:
        return qs(concat("Read ", humanBytes(progress.totalBytes), " in ",
                         shortNumber(std::max(progress.seconds, 0.01), progress.seconds < 99 ? 2 : 5), " s"));
    case Ending::FromCache: return QObject::tr("From the cache: the files have not changed");
    case Ending::Cancelled: return QObject::tr("Cancelled at %1%").arg(percent);
    default: return QObject::tr("Failed at %1%").arg(percent);
    }
}

} // namespace

RunStatus::RunStatus(EngineBridge& bridge, QWidget* parent)
    : QWidget(parent), m_bridge(bridge), m_text((new ElidedLabel)->faint()), m_bar(new QProgressBar),
      m_button(makeButton("cancelOrResume", tr("Cancel"))) {
    m_text->setObjectName("runStatus");
    m_bar->setObjectName("runProgress");
    m_bar->setTextVisible(false);
    m_bar->setFixedSize(180, 10);
    fillWith(this, makeRow({m_text, m_bar, m_button}));
    setFixedHeight(m_button->sizeHint().height()); // so that the window's contents do not jump when a run ends
    clear();

    // It does what it says, though the work may have moved on since it was drawn.
    connect(m_button, &QToolButton::clicked, this,
            [this] { m_bar->isHidden() ? m_bridge.resume() : m_bridge.cancel(); });
    connect(&bridge, &EngineBridge::activityChanged, this, &RunStatus::showActivity);
    connect(&bridge, &EngineBridge::ended, this, [this](Ending ending, const Progress& progress) {
        m_outcome = textOf(ending, progress);
        showActivity();
    });
}

void RunStatus::showActivity() {
    std::optional<Activity> activity = m_bridge.activity();
    // The button must not turn from Resume to Cancel under the mouse because a view reads a little.
    if (activity && activity->kind == Activity::Kind::Reading && m_bridge.canResume())
        activity.reset();
    m_text->setText(activity ? textOf(*activity) : m_outcome);
    m_bar->setVisible(activity.has_value());
    if (activity) {
        m_bar->setRange(0, activity->share ? kSteps : 0); // without a range it shows that something goes on
        m_bar->setValue(qRound(activity->share.value_or(0) * kSteps));
    }
    m_button->setText(activity ? tr("Cancel") : tr("Resume"));
    m_button->setVisible(activity || m_bridge.canResume());
}

void RunStatus::clear() {
    m_outcome.clear();
    showActivity();
}

} // namespace ql
