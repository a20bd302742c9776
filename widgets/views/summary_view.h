#pragma once

#include "widgets/views/view.h"

class QTabWidget;

namespace ql {

class AnswerBar;
class LadderPane;

/// The first tab, which answers before the user digs: which of several files to take, or what one model is and whether
/// it is sound.
class SummaryView : public View {
    Q_OBJECT

public:
    explicit SummaryView(ViewState& state, QWidget* parent = nullptr);

    /// Turns to the pane on A.
    void showModel();

Q_SIGNALS:
    void cardWanted();

protected:
    void refresh() override;
    void forgetReport() override;

private:
    AnswerBar* m_answer;
    LadderPane* m_ladder;
    QTabWidget* m_panes;
    /// The pane has been turned since the report was reset.
    bool m_isPaneSettled = false;
};

} // namespace ql
