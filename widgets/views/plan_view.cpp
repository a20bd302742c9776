#include "widgets/views/plan_view.h"

#include "engine/core/text.h"
#include "engine/figures/plan_figures.h"
#include "engine/planner/plan_text.h"
#include "engine/planner/stock_mixes.h"
#include "widgets/models/kept_plans.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"
#include "widgets/views/plan_controls.h"

#include <QComboBox>
#include <QMenu>
#include <QSplitter>
#include <QToolButton>

#include <numeric>

namespace ql {
namespace {

ListCell layerCell(const PlanSpace& space, size_t layer, Plan::Choice choice, const Measurements& measured,
                   int column) {
    const Estimate own = estimateLayer(space, layer, choice.type, measured);
    switch (column) {
    case 0: return {qs(space.layers[layer].name)};
    case 1: return {qs(concat(space.types()[choice.type].name, choice.isPinned ? ", pinned" : ""))};
    case 2: return {qs(humanBytes(own.bytes)), static_cast<double>(own.bytes)};
    case 3:
        return {own.squaredError == 0
                    ? QObject::tr("exact")
                    : qs(concat(own.measuredLayers > 0 ? "" : "≈ ", fixedNumber(own.snrDb(), 1), " dB")),
                own.snrDb()};
    default: return {qs(shortNumber(own.damage, 2)), own.damage};
    }
}

/// A layer's error at each type that it can have.
QString describeChoices(const PlanState& state, size_t layer) {
    const PlanSpace& space = *state.space();
    QStringList lines{qs(space.layers[layer].name)};
    for (TypeId type = 0; type <= space.unquantized(); ++type) {
        const auto cell = [&](int column) { return layerCell(space, layer, {type}, state.measured(), column).text; };
        if (holds(space.layers[layer].possible, type))
            lines << QStringLiteral("%1 %2: %3, %4, divergence %5")
                         .arg(type == state.plan().choices[layer].type ? "▸" : "  ", cell(1), cell(2), cell(3),
                              cell(4));
    }
    return lines.join(u'\n');
}

} // namespace

PlanView::PlanView(ViewState& state, QWidget* parent)
    : View(state, parent), m_quantizer(new QComboBox), m_basisMenu(new QMenu(this)),
      m_controls(new PlanControls(
          state, m_plan, makeRow({m_quantizer, makeMenuButton("planBasis", tr("What matters"), m_basisMenu)}))),
      m_summary(makeParagraph()), m_message(makeParagraph()), m_map(new PlotPanel("planMap", state)),
      m_curve(new PlotPanel("planCurve", state)), m_layers(new ListView("planLayers")) {
    m_summary->setObjectName("planSummary");
    m_message->setObjectName("planMessage");
    m_message->hide();
    m_quantizer->setObjectName("quantizer");
    m_quantizer->addItems({tr("auto-round"), tr("auto-round, asymmetric"), tr("llama.cpp"), tr("llm-compressor")});
    m_layers->enableSorting();

    m_map->describeItemsWith([this](size_t layer) { return describeChoices(m_plan, layer); });
    QWidget* lower = makeSplitter("planLower", Qt::Horizontal,
                                  {m_curve, makeTitled(new ElidedLabel(tr("Layers")), m_layers)}, {42, 58});
    fillWith(
        this,
        makeColumn({m_controls, m_summary, m_message, makeSplitter("plan", Qt::Vertical, {m_map, lower}, {52, 48})}),
        6);

    connect(m_quantizer, &QComboBox::activated, this, &PlanView::simulate);
    connect(m_controls, &PlanControls::said, this, &PlanView::say);
    connect(m_basisMenu, &QMenu::aboutToShow, this, &PlanView::fillBasisMenu);
    connect(&m_plan, &PlanState::edited, this, &PlanView::keep);
    connect(&m_plan, &PlanState::planChanged, this, &PlanView::showPlan);
    connect(&m_plan, &PlanState::choiceChanged, this, &PlanView::showLayers);
    connect(&m_map->view(), &FigureView::itemsChosen, &m_plan, &PlanState::choose);
}

// Its rows and cells are the layers of the original, so a plan outlasts a change of candidates.
void PlanView::forgetReport() {
    if (state().backend().planSource().model == m_source.model)
        return;
    m_source = {};
    state().backend().stopSimulating();
    forget({});
}

void PlanView::refresh() {
    const PlanSource source = state().backend().planSource();
    const bool hasNewPlan = source.opened && !source.opened->isTakenUp && source.opened != m_source.opened;
    if (!source.model) {
        m_source = {};
        forget(source.opened ? tr("To go on with the saved plan, add the original model as the reference.")
                             : tr("Planning needs the weights of the original model."));
    } else if (source.model != m_source.model || source.importance != m_source.importance || hasNewPlan) {
        if (source.model != m_source.model)
            forget({});
        if (source.model != m_source.model || hasNewPlan)
            chooseQuantizer(source);
        m_source = source;
        simulate();
    } else if (m_plan.space()) {
        m_plan.measure(state().report());
    }
}

void PlanView::chooseQuantizer(const PlanSource& source) {
    const std::optional<SavedPlan> saved =
        source.opened && !source.opened->isTakenUp ? source.opened->plan : keptPlanOf(*source.model);
    const auto* named = std::ranges::find(kQuantizerNames, saved ? saved->quantizer : "");
    m_quantizer->setCurrentIndex(named == kQuantizerNames.end() ? static_cast<int>(source.quantizer)
                                                                : static_cast<int>(named - kQuantizerNames.begin()));
}

void PlanView::fillBasisMenu() {
    const auto use = [this](int64_t tokens, const std::filesystem::path& text) {
        m_settings.tokens = tokens;
        m_settings.text = text;
        simulate();
    };
    const auto addChoice = [&](const QString& title, int64_t tokens, const std::filesystem::path& text) {
        QAction* action = m_basisMenu->addAction(title, this, [use, tokens, text] { use(tokens, text); });
        action->setCheckable(true);
        action->setChecked(tokens == m_settings.tokens && text == m_settings.text);
    };
    m_basisMenu->clear();
    addChoice(tr("Measure it on the built-in text"), ScoringText::kUsualTokens, {});
    addChoice(tr("Measure it on a quarter of that, to be quick"), ScoringText::kUsualTokens / 4, {});
    if (!m_settings.text.empty())
        addChoice(plainCaption(tr("Measure it on %1").arg(qs(m_settings.text.filename().string()))), m_settings.tokens,
                  m_settings.text);
    m_basisMenu->addAction(tr("Measure it on a text file…"), this, [this, use] {
        pickText(this, tr("Choose a text to plan by"),
                 [use](const std::filesystem::path& path) { use(ScoringText::kUsualTokens, path); });
    });
    addChoice(tr("Guess it from a table of kinds"), 0, {});
}

void PlanView::forget(const QString& reason) {
    m_plan.reset(nullptr, {});
    m_controls->showSpace();
    say({});
    m_map->setFigure({.placeholder = reason.toStdString()});
}

void PlanView::simulate() {
    m_settings.quantizer = static_cast<Quantizer>(m_quantizer->currentIndex());
    if (!m_source.model)
        return;
    const QString work = m_settings.tokens > 0 ? tr("Measuring what matters, and simulating every type on every layer")
                                               : tr("Simulating every type on every layer");
    const auto started = [this, work] {
        if (!m_plan.space() || m_plan.space()->quantizer != m_settings.quantizer)
            forget(work + "…");
    };
    const auto progressed = [this, work](const ScoringProgress& progress) {
        say(tr("%1: %2. Esc cancels.").arg(work, qs(progress.text())));
    };
    // A plan that is only being simulated again, as for an importance matrix, is the user's work and stays.
    const auto stopped = [this](const QString& reason) { m_plan.space() ? say(reason) : forget(reason); };
    state().backend().simulate(m_source, m_settings,
                               {started, progressed, [this](const PlanSpacePtr& space) { adopt(space); }, stopped});
}

void PlanView::adopt(const PlanSpacePtr& space) {
    std::vector<std::string> notes = space->notes;
    if (m_plan.space())
        m_plan.replaceSpace(space);
    else
        notes.push_back(begin(space));
    m_plan.measure(state().report());
    notes.push_back(takeUpOpenedPlan());
    std::erase(notes, "");
    say(notes.empty() ? QString() : tr("Note: %1.").arg(qs(join(notes, "; "))));
}

NamedPlan PlanView::usualStart(const PlanSpace& space) const {
    const Report& report = state().report();
    const bool isLlamaCpp = space.quantizer == Quantizer::LlamaCpp;
    if (report.reference && isLlamaCpp == (m_source.quantizer == Quantizer::LlamaCpp))
        return startOfCandidate(space, report, state().shown().front());
    return isLlamaCpp ? stockMixNamed(space, "Q4_K_M").value() : uniformStart(space, usualType(space));
}

std::string PlanView::begin(const PlanSpacePtr& space) {
    const NamedPlan start = usualStart(*space);
    std::optional<RestoredPlan> kept;
    std::string note;
    try {
        if (const std::optional<SavedPlan> saved = keptPlanOf(*space->model, space->quantizer)) {
            kept = restorePlan(*space, *saved, start.plan);
            note = kept->remark;
        }
    } catch (const Error& error) {
        note = concat("the plan that was kept no longer fits: ", error.what());
    }
    m_layout = LayerMap(space->names());
    m_plan.reset(space, start, kept);
    m_controls->showSpace();
    return note;
}

std::string PlanView::takeUpOpenedPlan() {
    if (!m_source.opened || m_source.opened->isTakenUp)
        return {};
    try {
        const RestoredPlan opened = restorePlan(*m_plan.space(), m_source.opened->plan, m_plan.start().plan);
        const bool replacesEdits = m_plan.plan() != m_plan.start().plan && m_plan.plan() != opened.plan;
        m_source.opened->isTakenUp = true;
        m_plan.edit(tr("opening the plan"), opened.plan);
        m_plan.setSettings(opened.settings);
        m_controls->showSpace();
        return opened.remark.empty() && replacesEdits ? "Undo brings back the plan that you had before" : opened.remark;
    } catch (const Error& error) {
        return error.what();
    }
}

void PlanView::keep() {
    const PlanSpace& space = *m_plan.space();
    m_isUnkept = !keepPlan(*space.model, savedPlanOf(space, m_plan.plan(), m_plan.settings()));
    showPlan();
}

void PlanView::say(const QString& message) {
    m_message->setText(message);
    m_message->setVisible(!message.isEmpty());
}

void PlanView::showPlan() {
    const PlanSpacePtr& space = m_plan.space();
    QStringList lines;
    if (space)
        lines << qs(describePlan(*space, m_plan.plan(), m_plan.measured()))
              << qs(describeChange(*space, m_plan.start(), m_plan.plan()));
    if (space && m_isUnkept)
        lines << tr(
            "This plan cannot be kept, as the folder of your settings cannot be written. Export it before you close.");
    lines.removeAll(QString());
    m_summary->setText(lines.join(u'\n'));
    m_curve->setFigure(space ? planCurveFigure(*space, m_plan.plan(), m_plan.allowedTypes(), m_plan.files())
                             : Figure());
    showLayers();
}

void PlanView::showLayers() {
    const PlanSpacePtr& space = m_plan.space();
    std::vector<size_t> listed = m_plan.chosen();
    if (space)
        m_map->setFigure(planFigure(m_layout, *space, m_plan.plan(), m_plan.isChosen()));
    if (listed.empty()) {
        listed.resize(m_plan.plan().choices.size());
        std::iota(listed.begin(), listed.end(), 0);
    }
    m_layers->rows().setRows(
        {{tr("Layer")},
         {tr("Type")},
         {tr("Size"), true},
         {tr("SNR"), true, tr("≈ marks a simulation. The others are measured in a candidate that is open.")},
         {tr("Divergence"), true, tr("An estimate of the KL divergence that this layer adds")}},
        listed.size(), [space, listed, plan = m_plan.plan(), measured = m_plan.measured()](size_t row, int column) {
            return layerCell(*space, listed[row], plan.choices[listed[row]], measured, column);
        });
}

} // namespace ql
