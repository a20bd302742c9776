#pragma once

#include "widgets/models/scoring_backend.h"
#include "widgets/views/view.h"

class QLabel;

namespace ql {

class JobButton;

/// The top of the Overview: where the error matters or, until that is measured, the button that measures it.
class HarmBar : public View {
    Q_OBJECT

public:
    explicit HarmBar(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    [[nodiscard]] QString text() const;

    ScoringBackend& m_scoring;
    QLabel* m_text;
    JobButton* m_button;
    /// The report and the candidates that `m_sentences` are of. They take a pass over all tensors.
    std::pair<ReportPtr, std::vector<CandidateId>> m_described;
    QStringList m_sentences;
};

} // namespace ql
