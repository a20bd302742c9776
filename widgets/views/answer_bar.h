#pragma once

#include "engine/report/output_tables.h"
#include "widgets/models/scoring_backend.h"
#include "widgets/views/view.h"

class QLabel;
class QMenu;

class QToolButton;

namespace ql {

class JobButton;

/// What output error has shown or, until that is measured, the button that measures it.
class AnswerBar : public View {
    Q_OBJECT

public:
    /// What it answers for.
    enum class Subject : uint8_t { AAndB, AllFiles };

    AnswerBar(ViewState& state, Subject subject);

    /// With all files as its subject, it then says which is the best that fits.
    void setBudget(std::optional<uint64_t> bytes);

protected:
    void refresh() override;

private:
    [[nodiscard]] std::vector<CandidateId> candidates() const;
    [[nodiscard]] std::optional<OutputVerdict> verdict() const;
    [[nodiscard]] QString question() const;
    /// What stands in the place of an answer that there is not.
    [[nodiscard]] QString explanation() const;

    void fillTextMenu();

    Subject m_subject;
    std::optional<uint64_t> m_budgetBytes;
    ScoringBackend& m_scoring;
    QLabel* m_headline;
    QLabel* m_reason;
    JobButton* m_button;
    QMenu* m_textMenu;
    QToolButton* m_textButton;
};

} // namespace ql
