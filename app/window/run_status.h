#pragma once

#include <QWidget>

class QLabel;
class QProgressBar;
class QToolButton;

namespace ql {

class EngineBridge;

/// The status bar's progress, with Cancel and Resume.
class RunStatus : public QWidget {
    Q_OBJECT

public:
    explicit RunStatus(EngineBridge& bridge, QWidget* parent = nullptr);

    void clear();

private:
    QLabel* m_text;
    QProgressBar* m_bar;
    QToolButton* m_button;
};

} // namespace ql
