#pragma once

#include "widgets/models/scoring_backend.h"
#include "widgets/views/view.h"

class QLabel;
class QMenu;

class QToolButton;

namespace ql {

class JobButton;

/// The top of the Compare view: which of A and B is closer to the original or, until that is measured, the button that
/// measures it.
class AnswerBar : public View {
    Q_OBJECT

public:
    explicit AnswerBar(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    /// What stands in the place of an answer that there is not.
    [[nodiscard]] QString explanation() const;

    void fillTextMenu();

    ScoringBackend& m_scoring;
    QLabel* m_headline;
    QLabel* m_reason;
    JobButton* m_button;
    QMenu* m_textMenu;
    QToolButton* m_textButton;
};

} // namespace ql
