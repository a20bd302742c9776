#pragma once

#include "widgets/views/view.h"

class QTabWidget;

namespace ql {

/// Which of A and B is closer to the original, and under that how they differ in their outputs and in their weights.
class CompareView : public View {
    Q_OBJECT

public:
    explicit CompareView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    QTabWidget* m_panes;
    /// The user has chosen a pane, and so results no longer turn it.
    bool m_isPaneChosen = false;
};

} // namespace ql
