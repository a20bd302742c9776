#include "widgets/views/harm_bar.h"

#include "engine/report/harm_summary.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/job_button.h"
#include "widgets/qt_text.h"

#include <QBoxLayout>
#include <QLabel>

namespace ql {

using Phase = ScoringBackend::Phase;

HarmBar::HarmBar(ViewState& state, QWidget* parent)
    : View(state, parent), m_scoring(state.backend().scoring()), m_text(makeParagraph()),
      m_button(new JobButton("measureHarm", tr("Measure harm"), qs(kAboutHarm))) {
    m_text->setObjectName("harm");
    QWidget* row = makeRow({m_text, m_button});
    qobject_cast<QBoxLayout*>(row->layout())->setStretchFactor(m_text, 1);
    fillWith(this, row);
    connect(&m_scoring, &ScoringBackend::changed, this, &HarmBar::requestRefresh);
    connect(m_button, &JobButton::started, &m_scoring, &ScoringBackend::startHarm);
    connect(m_button, &JobButton::cancelled, &m_scoring, &ScoringBackend::cancel);
}

void HarmBar::refresh() {
    const std::pair subject(state().sharedReport(), state().shown());
    if (std::exchange(m_described, subject) != subject) {
        const auto describe = [](const Scene& scene) {
            QStringList sentences;
            for (const CandidateId candidate : scene.shown)
                sentences << qs(describeHarm(*scene.report, candidate));
            sentences.removeAll(QString());
            return sentences;
        };
        compute(describe, [this](QStringList sentences) {
            m_sentences = std::move(sentences);
            requestRefresh();
        });
    }
    m_text->setText(text());
    m_text->setVisible(!m_text->text().isEmpty());
    m_button->showPhase(m_scoring.harmPhase(), m_scoring.harmProgress());
}

QString HarmBar::text() const {
    if (!m_sentences.isEmpty())
        return m_sentences.join(u'\n');
    switch (m_scoring.harmPhase()) {
    case Phase::Waiting:
    case Phase::Offered:
        return tr("Where does the error matter? Tensors with the same SNR can differ a hundredfold in their harm to "
                  "the output.");
    case Phase::Running:
        return tr("The original is being run forward and back on a text, to estimate each tensor's harm.");
    case Phase::Refused: return tr("Harm cannot be measured: %1.").arg(m_scoring.harmRefusal());
    case Phase::Unavailable:
    case Phase::Done: break;
    }
    return {};
}

} // namespace ql
