#pragma once

#include "widgets/models/scoring_backend.h"

#include <QWidget>

class QProgressBar;
class QToolButton;

namespace ql {

/// Offers a measurement with the time that it would take, and then shows its progress and cancels it.
class JobButton : public QWidget {
    Q_OBJECT

public:
    JobButton(const char* name, QString caption, const QString& toolTip);

    /// It is hidden in any other phase than Offered and Running.
    void showPhase(ScoringBackend::Phase phase, const ScoringProgress& progress);

Q_SIGNALS:
    void started();
    void cancelled();

private:
    QString m_caption;
    QProgressBar* m_progress;
    QToolButton* m_button;
};

} // namespace ql
