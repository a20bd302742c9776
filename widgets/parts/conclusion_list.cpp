#include "widgets/parts/conclusion_list.h"

#include "widgets/parts/controls.h"
#include "widgets/plots/severity_icon.h"
#include "widgets/qt_text.h"

#include <QBoxLayout>
#include <QToolButton>

namespace ql {

ConclusionList::ConclusionList(const QString& name, ViewState& state) : m_state(state) {
    setObjectName(name);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(6);
    connect(&state, &ViewState::reportReset, this, [this] { setConclusions({}); });
    hide();
}

void ConclusionList::setConclusions(const std::vector<Conclusion>& conclusions) {
    if (std::exchange(m_shown, conclusions) == conclusions)
        return;
    clearLayout(*layout());
    for (const Conclusion& conclusion : conclusions)
        layout()->addWidget(makeItem(conclusion));
    setVisible(!conclusions.empty());
}

QWidget* ConclusionList::makeItem(const Conclusion& conclusion) {
    constexpr qsizetype kLongest = 900;
    auto* item = new QWidget;
    auto* row = new QHBoxLayout(item);
    row->setContentsMargins({});
    if (conclusion.severity) {
        auto* icon = new QLabel;
        icon->setPixmap(
            severityIcon(*conclusion.severity).pixmap(QSize(1, 1) * fontMetrics().height(), devicePixelRatio()));
        row->addWidget(icon, 0, Qt::AlignTop);
    }
    QLabel* headline = emphasized(makeParagraph(qs(conclusion.headline).left(kLongest)));
    headline->setObjectName("conclusion");
    QLabel* detail = makeParagraph(qs(conclusion.detail).left(kLongest));
    detail->setObjectName("conclusionDetail");
    row->addWidget(makeColumn({headline, detail}, 1), 1);
    detail->setVisible(!conclusion.detail.empty());
    if (conclusion.tensor) {
        QToolButton* show = makeButton("showConclusion", tr("Show the tensor"));
        show->setAutoRaise(false);
        connect(show, &QToolButton::clicked, this,
                [this, candidate = conclusion.candidate, tensor = *conclusion.tensor] {
                    m_state.openIn(candidate, tensor, std::nullopt);
                });
        row->addWidget(show, 0, Qt::AlignTop);
    }
    return item;
}

} // namespace ql
