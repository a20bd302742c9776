#include "widgets/views/plan_controls.h"

#include "engine/core/text.h"
#include "engine/planner/plan_export.h"
#include "engine/planner/stock_mixes.h"
#include "engine/planner/suggestion.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/qt_text.h"

#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLineEdit>
#include <QMenu>
#include <QToolButton>

namespace ql {
namespace {

QToolButton* raised(QToolButton* button) {
    button->setAutoRaise(false);
    return button;
}

} // namespace

PlanControls::PlanControls(ViewState& view, PlanState& state, QWidget* first)
    : m_view(view), m_state(state), m_budget(new QLineEdit),
      m_rule(makeFilterBox("planRule", tr("Choose layers by a rule, such as \\.[0-3]\\..*down, or on the map"))),
      m_type(new QComboBox), m_allowed(new QMenu) {
    const QList<QWidget*> planRow = makePlanRow();
    m_needChoice = makeLayerRow();
    m_needPlan = planRow + QList<QWidget*>{m_rule};
    m_needPlan.removeAll(nullptr);
    fillWith(this,
             makeColumn({makeRow(QList<QWidget*>{first} + planRow), makeRow(QList<QWidget*>{m_rule} + m_needChoice)}));
    connect(&state, &PlanState::choiceChanged, this, [this] {
        const bool hasChoice = !m_state.chosen().empty();
        for (QWidget* control : m_needChoice)
            control->setEnabled(hasChoice);
    });
    showSpace();
}

QList<QWidget*> PlanControls::makePlanRow() {
    auto* starts = new QMenu;
    connect(starts, &QMenu::aboutToShow, this, [this, starts] { fillStartMenu(*starts); });
    m_budget->setObjectName("budget");
    m_budget->setPlaceholderText(tr("4.5 bits, or 3.2 GB"));
    m_budget->setToolTip(
        tr("Bits per weight, a size, or for llama.cpp a stock mix such as Q4_K_M. Empty keeps the size."));
    m_budget->setMaximumWidth(fontMetrics().horizontalAdvance(m_budget->placeholderText()) + 24);
    QToolButton* suggestButton = raised(makeButton(
        "suggest", tr("Suggest"), tr("Chooses the types of all layers that are not pinned, to fit that size")));
    connect(suggestButton, &QToolButton::clicked, this, &PlanControls::suggest);
    connect(m_budget, &QLineEdit::returnPressed, this, &PlanControls::suggest);
    connect(m_allowed, &QMenu::triggered, this, &PlanControls::takeAllowedTypes);
    connect(&m_state, &PlanState::planChanged, this, &PlanControls::showAllowedTypes);
    QToolButton* exportButton =
        raised(makeButton("exportPlan", tr("Export…"), tr("Saves the quantizer's file, and copies its command")));
    connect(exportButton, &QToolButton::clicked, this, &PlanControls::exportPlan);

    const auto buttonOf = [this](const char* name, const QString& text, QAction* action,
                                 QKeySequence::StandardKey keys) {
        action->setShortcuts(keys);
        action->setIconText(text);
        addAction(action);
        QToolButton* button = makeButton(name, text);
        button->setDefaultAction(action);
        return button;
    };
    // A text box that kept the focus would take Ctrl+Z for itself.
    connect(&m_state.history(), &QUndoStack::indexChanged, this, [this] { setFocus(); });
    QWidget* history =
        makeRow({buttonOf("undo", tr("Undo"), m_state.history().createUndoAction(this), QKeySequence::Undo),
                 buttonOf("redo", tr("Redo"), m_state.history().createRedoAction(this), QKeySequence::Redo)});
    return {makeMenuButton("planStart", tr("Start from"), starts),
            new QLabel(tr("Budget:")),
            m_budget,
            suggestButton,
            makeMenuButton("allowedTypes", tr("Allowed types"), m_allowed),
            nullptr,
            history,
            exportButton};
}

QList<QWidget*> PlanControls::makeLayerRow() {
    m_rule->setToolTip(tr("A regular expression in Python's syntax, searched for in each layer's name"));
    connect(m_rule, &QLineEdit::textChanged, this, &PlanControls::matchRule);
    connect(m_rule, &QLineEdit::returnPressed, this, &PlanControls::setChosenType);
    m_type->setObjectName("planType");
    m_type->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    QToolButton* set = raised(makeButton("setType", tr("Set"), tr("Gives the chosen layers this type, and pins them")));
    QToolButton* pin = makeButton("pin", tr("Pin"), tr("Suggestions leave pinned layers as they are"));
    QToolButton* unpin = makeButton("unpin", tr("Unpin"));
    connect(set, &QToolButton::clicked, this, &PlanControls::setChosenType);
    connect(pin, &QToolButton::clicked, this, [this] { pinChosen(true); });
    connect(unpin, &QToolButton::clicked, this, [this] { pinChosen(false); });
    return {m_type, set, pin, unpin};
}

void PlanControls::showSpace() {
    const PlanSpacePtr& space = m_state.space();
    m_type->clear();
    m_allowed->clear();
    m_rule->clear();
    for (QWidget* control : m_needPlan)
        control->setEnabled(space != nullptr);
    for (QWidget* control : m_needChoice)
        control->setEnabled(false);
    if (!space)
        return;
    for (const PlanType& type : space->types()) {
        m_type->addItem(qs(type.name));
        m_allowed->addAction(qs(type.name))->setCheckable(true);
    }
    m_type->setCurrentIndex(space->unquantized() - 1);
    m_budget->setText(qs(m_state.settings().budget));
    showAllowedTypes();
}

void PlanControls::showAllowedTypes() {
    const TypeSet types = m_state.space() ? m_state.allowedTypes() : 0;
    for (size_t type = 0; QAction* action : m_allowed->actions())
        action->setChecked(holds(types, type++));
}

void PlanControls::takeAllowedTypes() {
    TypeSet types = 0;
    for (int type = 0; const QAction* action : m_allowed->actions())
        types |= TypeSet{action->isChecked()} << type++;
    m_state.setSettings({m_state.settings().budget, types});
}

void PlanControls::fillStartMenu(QMenu& menu) {
    menu.clear();
    const PlanSpacePtr space = m_state.space();
    const auto add = [&](const NamedPlan& start) {
        menu.addAction(plainCaption(qs(start.name)), this, [this, space, start] {
            if (space == m_state.space())
                m_state.startFrom(start);
        });
    };
    const Report& report = m_view.report();
    for (const CandidateId candidate : report.reference ? report.candidateIds() : IdRange<CandidateId>(0))
        add(startOfCandidate(*space, report, candidate));
    menu.addSeparator();
    for (NamedPlan& mix : stockMixes(*space)) {
        mix.name.insert(0, "stock ");
        add(mix);
    }
    menu.addSeparator();
    for (TypeId type = 0; type <= space->unquantized(); ++type)
        add(uniformStart(*space, type));
}

void PlanControls::suggest() {
    const PlanSpace& space = *m_state.space();
    try {
        const uint64_t bytes = m_budget->text().isEmpty() ? estimatePlan(space, m_state.plan()).bytes
                                                          : budgetOf(space, m_budget->text().toStdString());
        m_state.edit(tr("suggest"), Suggester(space, m_state.plan(), m_state.allowedTypes(), bytes).best());
        m_state.setSettings({m_budget->text().toStdString(), m_state.settings().allowed});
        // A choice of layers would wash the result out.
        m_rule->clear();
        m_state.choose({}, false);
        Q_EMIT said({});
    } catch (const Error& error) {
        Q_EMIT said(qs(error.what()));
    }
}

void PlanControls::matchRule() {
    if (!m_state.space())
        return;
    const auto match = [space = m_state.space(), rule = m_rule->text().toStdString()] {
        std::vector<size_t> layers;
        std::string message;
        try {
            layers = rule.empty() ? layers : layersMatching(*space, rule);
            message = rule.empty() || !layers.empty() ? "" : "The rule matches no layer that can be planned.";
        } catch (const Error& error) {
            message = error.what();
        }
        return std::pair(layers, message);
    };
    m_matching.run(match, [this, space = m_state.space()](const auto& matched) {
        if (space != m_state.space())
            return;
        m_state.choose(matched.first, false);
        Q_EMIT said(qs(matched.second));
    });
}

void PlanControls::setChosenType() {
    Plan plan = m_state.plan();
    const size_t others =
        setType(*m_state.space(), m_state.chosen(), static_cast<TypeId>(m_type->currentIndex()), plan);
    m_state.edit(tr("set %1").arg(m_type->currentText()), std::move(plan));
    Q_EMIT said(others == 0 ? QString()
                            : tr("The rows of %1 do not allow %2, so they have the nearest type.")
                                  .arg(qs(counted(others, "layer")), m_type->currentText()));
}

void PlanControls::pinChosen(bool isPinned) {
    Plan plan = m_state.plan();
    for (const size_t layer : m_state.chosen())
        plan.choices[layer].isPinned = isPinned;
    m_state.edit(isPinned ? tr("pin") : tr("unpin"), std::move(plan));
}

void PlanControls::exportPlan() {
    pickOutputFile(this, tr("Export the plan"), qs(planFileName(m_state.space()->quantizer)),
                   [this, space = m_state.space(), plan = m_state.plan()](const std::filesystem::path& path) {
                       m_view.backend().save(planFiles(space, plan, path));
                       const QString command = qs(planCommand(*space, plan, path));
                       QGuiApplication::clipboard()->setText(command);
                       Q_EMIT said(tr("Copied to the clipboard: %1").arg(command));
                   });
}

} // namespace ql
