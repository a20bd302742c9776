#include "widgets/views/answer_bar.h"

#include "engine/core/text.h"
#include "engine/report/ladder_text.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/parts/job_button.h"
#include "widgets/qt_text.h"

#include <QMenu>
#include <QToolButton>

namespace ql {
using Phase = ScoringBackend::Phase;

AnswerBar::AnswerBar(ViewState& state, Subject subject)
    : View(state), m_subject(subject), m_scoring(state.backend().scoring()),
      m_headline(emphasized(makeParagraph(), 1.25)), m_reason(makeParagraph()),
      m_button(new JobButton("measureOutput", tr("Measure output error"), qs(kAboutKlDivergence))),
      m_textMenu(new QMenu(this)), m_textButton(makeMenuButton("scoringText", tr("Text"), m_textMenu)) {
    m_headline->setObjectName("answer");
    m_reason->setObjectName("answerReason");

    m_textButton->setToolTip(tr("What the models are run on"));

    QWidget* words = makeColumn({m_headline, m_reason}, 2);
    QWidget* row = makeRow({words, m_button, m_textButton});
    qobject_cast<QBoxLayout*>(row->layout())->setStretchFactor(words, 1);
    fillWith(this, row, 2);
    connect(&m_scoring, &ScoringBackend::changed, this, &AnswerBar::requestRefresh);
    connect(m_textMenu, &QMenu::aboutToShow, this, &AnswerBar::fillTextMenu);
    connect(m_button, &JobButton::started, &m_scoring, &ScoringBackend::start);
    connect(m_button, &JobButton::cancelled, &m_scoring, &ScoringBackend::cancel);
}

void AnswerBar::setBudget(std::optional<uint64_t> bytes) {
    m_budgetBytes = bytes;
    requestRefresh();
}

std::vector<CandidateId> AnswerBar::candidates() const {
    return m_subject == Subject::AAndB ? state().shown() : state().report().candidateIds().toVector();
}

std::optional<OutputVerdict> AnswerBar::verdict() const {
    const Report& report = state().report();
    const bool isComplete = std::ranges::all_of(
        candidates(), [&](CandidateId candidate) { return static_cast<bool>(report.candidates[candidate].output); });
    const bool mayFollow = m_scoring.phase() == Phase::Waiting || m_scoring.phase() == Phase::Offered ||
                           m_scoring.phase() == Phase::Running;
    if (!isComplete && mayFollow)
        return std::nullopt;
    if (m_subject == Subject::AAndB)
        return outputVerdict(report, candidates());
    const Ladder ladder(report);
    return m_budgetBytes ? budgetVerdict(report, ladder, *m_budgetBytes) : ladderVerdict(report, ladder);
}

QString AnswerBar::question() const {
    switch (candidates().size()) {
    case 1: return tr("How close is it to the original?");
    case 2: return tr("Which is closer to the original?");
    default: return tr("Which files are worth their size?");
    }
}

void AnswerBar::refresh() {
    const std::optional<OutputVerdict> answer = verdict();
    m_headline->setText(answer ? qs(answer->headline) : question());
    m_reason->setText(answer ? qs(answer->reason) : explanation());
    m_textButton->setVisible(m_scoring.phase() != Phase::Unavailable);
    m_button->showPhase(m_scoring.phase(), m_scoring.progress());
}

QString AnswerBar::explanation() const {
    const Report& report = state().report();
    switch (m_scoring.phase()) {
    case Phase::Unavailable:
        return report.reference ? tr("Only output error can tell, and these results were saved without it. Open the "
                                     "models to measure it.")
                                : tr("Add the original as the reference to measure that.");
    case Phase::Waiting: return tr("Only output error can tell. It comes after the weights.");
    case Phase::Refused: return tr("Output error cannot be measured: %1.").arg(m_scoring.refusal());
    case Phase::Offered:
        return tr("Weight error ranks no methods. Only output error can tell: the models are run on a text, and their "
                  "predictions compared.");
    case Phase::Running: return tr("The models are being run on a text, to compare their predictions.");
    case Phase::Done: break;
    }
    return qs(join(describeOutputError(report, candidates()), " "));
}

void AnswerBar::fillTextMenu() {
    const ScoringBackend::Choice now = m_scoring.choice();
    const auto addChoice = [this](const QString& title, bool isCurrent, const ScoringBackend::Choice& choice) {
        QAction* action = m_textMenu->addAction(title, this, [this, choice] { m_scoring.choose(choice); });
        action->setCheckable(true);
        action->setChecked(isCurrent);
    };
    m_textMenu->clear();
    addChoice(tr("The usual text"), now.text.empty(), {{}, now.tokens});
    if (!now.text.empty())
        addChoice(qs(now.text.filename().string()).replace("&", "&&"), true, now);
    m_textMenu->addAction(tr("A text file…"), this, [this, now] {
        pickText(this, tr("Choose a text to run the models on"),
                 [this, now](const std::filesystem::path& path) { m_scoring.choose({path, now.tokens}); });
    });
    m_textMenu->addSeparator();
    for (const int64_t tokens : {512, 2048, 8192})
        addChoice(tr("%L1 tokens").arg(tokens), tokens == now.tokens, {now.text, tokens});
}

} // namespace ql
