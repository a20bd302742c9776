#include "widgets/views/overrides_view.h"

#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/views/overrides_pane.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QSplitter>
#include <QTabWidget>

namespace ql {

OverridesView::OverridesView(ViewState& state, QWidget* parent)
    : View(state, parent), m_filter(makeFilterBox("overrideFilter", tr("Filter rules and layers"))),
      m_onlyOverridden(new QCheckBox(tr("Only overridden or troubled layers"))),
      m_panes{new OverridesPane("A", state), new OverridesPane("B", state)}, m_tables(new QTabWidget) {
    m_onlyOverridden->setObjectName("onlyOverridden");
    m_tables->setObjectName("overrideTables");
    m_tables->setDocumentMode(true);
    for (const OverridesPane* pane : m_panes) {
        m_tables->addTab(pane->ruleTable(), QString());
        m_tables->addTab(pane->layerTable(), QString());
    }
    m_filter->setMinimumWidth(30 * fontMetrics().averageCharWidth());
    m_tables->setCornerWidget(makeRow({m_filter, m_onlyOverridden}));
    QWidget* maps = makeSplitter("overrideMaps", Qt::Horizontal, {m_panes[0], m_panes[1]}, {50, 50});
    fillWith(this, makeSplitter("overridesSplit", Qt::Vertical, {maps, m_tables}, {56, 44}), 6);
    connect(m_onlyOverridden, &QCheckBox::toggled, this, &OverridesView::requestRefresh);
    for (OverridesPane* pane : m_panes)
        connect(m_filter, &QLineEdit::textChanged, pane, &OverridesPane::setFilter);
}

void OverridesView::refresh() {
    std::vector<std::optional<CandidateId>> models(state().shown().begin(), state().shown().end());
    const Report& report = state().report();
    if (report.isDifference() && models.size() == 1)
        models.emplace(models.begin());

    for (size_t i = 0; i < m_panes.size(); ++i) {
        m_panes[i]->setVisible(i < models.size());
        const QString whose = models.size() > 1 ? tr(" of %1").arg(slotLetter(i)) : QString();
        for (const auto& [table, title] :
             {std::pair{m_panes[i]->ruleTable(), tr("Rules")}, {m_panes[i]->layerTable(), tr("Layers")}}) {
            m_tables->setTabText(m_tables->indexOf(table), title + whose);
            m_tables->setTabVisible(m_tables->indexOf(table), i < models.size());
        }
        if (i < models.size())
            m_panes[i]->showModel(models[i], m_onlyOverridden->isChecked());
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
