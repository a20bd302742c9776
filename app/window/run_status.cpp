#include "app/window/run_status.h"

#include "app/window/engine_bridge.h"
#include "engine/core/text.h"
#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QProgressBar>
#include <QToolButton>

namespace ql {

RunStatus::RunStatus(EngineBridge& bridge, QWidget* parent)
    : QWidget(parent), m_text((new ElidedLabel)->faint()), m_bar(new QProgressBar),
      m_button(makeButton("cancelOrResume", tr("Cancel"))) {
    constexpr int kSteps = 1000;
    m_text->setObjectName("runStatus");
    m_bar->setRange(0, kSteps);
    m_bar->setTextVisible(false);
    m_bar->setFixedSize(180, 10);
    fillWith(this, makeRow({m_text, m_bar, m_button}));
    setFixedHeight(m_button->sizeHint().height()); // so that the window's contents do not jump when a run ends
    clear();

    connect(m_button, &QToolButton::clicked, &bridge,
            [&bridge] { bridge.isRunning() ? bridge.cancel() : bridge.resume(); });
    connect(&bridge, &EngineBridge::progressChanged, this, [this](const Progress& progress) {
        m_text->setText(qs(progress.text()));
        m_bar->setValue(qRound(progress.share() * kSteps));
        m_bar->show();
        m_button->setText(tr("Cancel"));
        m_button->show();
    });
    connect(&bridge, &EngineBridge::ended, this, [this](EngineBridge::Ending ending, const Progress& progress) {
        clear();
        if (ending == EngineBridge::Ending::Finished) {
            m_text->setText(
                qs(concat("Read ", humanBytes(progress.totalBytes), " in ",
                          shortNumber(std::max(progress.seconds, 0.01), progress.seconds < 99 ? 2 : 5), " s")));
        } else if (ending == EngineBridge::Ending::FromCache) {
            m_text->setText(tr("From the cache: the files have not changed"));
        } else {
            m_text->setText(tr("Cancelled at %1%").arg(qFloor(100 * progress.share())));
            m_button->setText(tr("Resume"));
            m_button->show();
        }
    });
}

void RunStatus::clear() {
    m_text->clear();
    m_bar->hide();
    m_button->hide();
}

} // namespace ql
