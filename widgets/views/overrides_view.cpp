#include "widgets/views/overrides_view.h"

#include "widgets/parts/controls.h"
#include "widgets/views/overrides_pane.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QSplitter>

namespace ql {

OverridesView::OverridesView(ViewState& state, QWidget* parent)
    : View(state, parent), m_filter(makeFilterBox("overrideFilter", tr("Filter rules and layers"))),
      m_onlyOverridden(new QCheckBox(tr("Only overridden or troubled layers"))),
      m_panes{new OverridesPane("overridesA", state), new OverridesPane("overridesB", state)} {
    m_onlyOverridden->setObjectName("onlyOverridden");
    fillWith(this,
             makeColumn({makeRow({m_filter, m_onlyOverridden}),
                         makeSplitter("overrides", Qt::Horizontal, {m_panes[0], m_panes[1]}, {50, 50})}),
             6);
    connect(m_onlyOverridden, &QCheckBox::toggled, this, &OverridesView::requestRefresh);
    for (OverridesPane* pane : m_panes)
        connect(m_filter, &QLineEdit::textChanged, pane, &OverridesPane::setFilter);
}

void OverridesView::refresh() {
    std::vector<std::optional<CandidateId>> models(state().shown().begin(), state().shown().end());
    const Report& report = state().report();
    if (report.isDifference() && models.size() == 1)
        models.emplace(models.begin());
    SharedTypes types;
    for (const std::optional<CandidateId> model : models)
        types.merge(declaredTypes(*(model ? report.candidates[*model] : report.reference.value()).overrides));
    for (size_t i = 0; i < m_panes.size(); ++i) {
        m_panes[i]->setVisible(i < models.size());
        if (i < models.size())
            m_panes[i]->showModel(models[i], m_onlyOverridden->isChecked(), types);
        else
            m_panes[i]->forgetModel();
    }
}

void OverridesView::forgetReport() {
    for (OverridesPane* pane : m_panes)
        pane->forgetModel();
}

void OverridesView::showSelection() {
    for (OverridesPane* pane : m_panes)
        pane->showSelection();
}

} // namespace ql
