#include "widgets/views/plan_view.h"

#include "engine/core/text.h"
#include "engine/figures/plan_figures.h"
#include "engine/planner/plan_export.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"
#include "widgets/views/plan_controls.h"

#include <QComboBox>
#include <QSplitter>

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
            lines << QStringLiteral("%1 %2: %3, %4")
                         .arg(type == state.plan().choices[layer].type ? "▸" : "  ", cell(1), cell(2), cell(3));
    }
    return lines.join(u'\n');
}

} // namespace

PlanView::PlanView(ViewState& state, QWidget* parent)
    : View(state, parent), m_quantizer(new QComboBox), m_controls(new PlanControls(state, m_plan, m_quantizer)),
      m_summary(makeParagraph()), m_message(makeParagraph()), m_map(new PlotPanel("planMap", state)),
      m_curve(new PlotPanel("planCurve", state)), m_layers(new ListView("planLayers")) {
    m_summary->setObjectName("planSummary");
    m_message->setObjectName("planMessage");
    m_message->hide();
    m_quantizer->setObjectName("quantizer");
    m_quantizer->addItems({tr("auto-round"), tr("auto-round, asymmetric"), tr("llama.cpp")});
    m_layers->enableSorting();
    m_layers->setTextElideMode(Qt::ElideLeft);
    m_map->describeItemsWith([this](size_t layer) { return describeChoices(m_plan, layer); });
    QWidget* lower =
        makeSplitter("planLower", Qt::Horizontal,
                     {m_curve, makeTitled(new ElidedLabel(tr("Chosen layers, or all")), m_layers)}, {42, 58});
    fillWith(
        this,
        makeColumn({m_controls, m_summary, m_message, makeSplitter("plan", Qt::Vertical, {m_map, lower}, {52, 48})}),
        6);

    connect(m_quantizer, &QComboBox::activated, this, &PlanView::simulate);
    connect(m_controls, &PlanControls::said, this, &PlanView::say);
    connect(m_controls, &PlanControls::allowedTypesChanged, this, &PlanView::showPlan);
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
    if (!source.model) {
        forget(tr("Planning needs the weights of the original model."));
    } else if (source.model != m_source.model || source.importance != m_source.importance) {
        if (source.model != m_source.model)
            m_quantizer->setCurrentIndex(static_cast<int>(source.quantizer));
        m_source = source;
        simulate();
    } else if (m_plan.space()) {
        m_plan.measure(state().report());
    }
}

void PlanView::forget(const QString& reason) {
    m_plan.reset(nullptr, {});
    m_controls->showSpace();
    say({});
    m_map->setFigure({.placeholder = reason.toStdString()});
}

void PlanView::simulate() {
    const auto quantizer = static_cast<Quantizer>(m_quantizer->currentIndex());
    if (!m_source.model)
        return;
    const auto started = [this, quantizer] {
        if (!m_plan.space() || m_plan.space()->quantizer != quantizer)
            forget(tr("Simulating every type on every layer…"));
    };
    // A plan that is only being simulated again, for an importance matrix, is the user's work and stays.
    const auto stopped = [this](const QString& reason) { m_plan.space() ? say(reason) : forget(reason); };
    state().backend().simulate(m_source, quantizer,
                               {started, [this](const PlanSpacePtr& space) { adopt(space); }, stopped});
}

void PlanView::adopt(const PlanSpacePtr& space) {
    const Report& report = state().report();
    if (m_plan.space()) {
        m_plan.replaceSpace(space);
    } else {
        m_layout = LayerMap(space->names());
        const bool continues = report.reference &&
                               (space->quantizer == Quantizer::LlamaCpp) == (m_source.quantizer == Quantizer::LlamaCpp);
        m_plan.reset(space, continues ? planOfCandidate(*space, report, state().shown().front())
                                      : uniformPlan(*space, usualType(space->quantizer)));
        m_controls->showSpace();
    }
    m_plan.measure(report);
    say(space->notes.empty() ? QString() : tr("Note: %1.").arg(qs(join(space->notes, "; "))));
}

void PlanView::say(const QString& message) {
    m_message->setText(message);
    m_message->setVisible(!message.isEmpty());
}

void PlanView::showPlan() {
    const PlanSpacePtr& space = m_plan.space();
    m_summary->setText(space ? qs(describePlan(*space, m_plan.plan(), m_plan.measured())) : QString());
    m_curve->setFigure(space ? planCurveFigure(*space, m_plan.plan(), m_controls->allowedTypes()) : Figure());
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
         {tr("SNR"), true,
          tr("≈ marks a simulation of plain rounding. The others are measured in a candidate that is open.")},
         {tr("Damage"), true,
          tr("The simulated error, weighted by how much this kind of layer matters at this depth")}},
        listed.size(), [space, listed, plan = m_plan.plan(), measured = m_plan.measured()](size_t row, int column) {
            return layerCell(*space, listed[row], plan.choices[listed[row]], measured, column);
        });
}

} // namespace ql
