#pragma once

#include "app/window/engine_bridge.h"

#include <QWidget>

class QLabel;
class QProgressBar;
class QToolButton;

namespace ql {

/// The status bar's word on whatever the engine is doing, with Cancel and Resume.
class RunStatus : public QWidget {
    Q_OBJECT

public:
    explicit RunStatus(EngineBridge& bridge, QWidget* parent = nullptr);

    /// Forgets how the last run ended.
    void clear();

private:
    void showActivity();

    EngineBridge& m_bridge;
    QString m_outcome;
    QLabel* m_text;
    QProgressBar* m_bar;
    QToolButton* m_button;
};

} // namespace ql
