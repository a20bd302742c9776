#include "widgets/views/overrides_pane.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/export/tables.h"
#include "engine/report/override_tables.h"
#include "widgets/freed_in_background.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"

#include <QSplitter>
#include <QToolButton>

namespace ql {
namespace {

enum LayerColumn : uint8_t { kName, kDeclared, kStored, kWinner, kLosers, kServers };

ListCell layerCell(const Overrides& overrides, const LayerOverride& layer, int column) {
    const bool isWrong = layer.contradictsStorage();
    switch (column) {
    case kName: return {.text = qs(layer.layer), .toolTip = qs(describeLayer(overrides, layer)), .isAlert = isWrong};
    case kDeclared:
        return {.text = qs(layer.declared.brief()), .toolTip = qs(layer.declared.text()), .isAlert = isWrong};
    case kStored:
        return {.text = qs(concat(isWrong ? "≠ " : "", layer.stored() ? layer.stored()->brief() : "unreadable")),
                .isAlert = isWrong};
    case kWinner: return {qs(winnerOf(overrides, layer))};
    case kLosers: return {qs(losersOf(overrides, layer))};
    default: return {.text = qs(layer.serversText()), .isAlert = true};
    }
}

/// A flag for each layer: some rule of the family matches it.
std::vector<bool> layersMatchedBy(const RuleFamily& family, const Overrides& overrides) {
    std::vector<bool> isInFamily(overrides.rules.size());
    for (const size_t rule : family.rules)
        isInFamily[rule] = true;
    std::vector<bool> isMatched;
    for (const LayerOverride& layer : overrides.layers)
        isMatched.push_back((layer.rule && isInFamily[*layer.rule]) ||
                            std::ranges::any_of(layer.losers, [&](size_t rule) { return isInFamily[rule]; }));
    return isMatched;
}

} // namespace

OverridesPane::Resolved::Resolved(std::shared_ptr<const Overrides> of)
    : overrides(std::move(of)), summary(describeOverrides(*overrides)), families(familiesOf(*overrides)),
      layout(mapOf(*overrides)),
      hasLosers(
          std::ranges::any_of(overrides->layers, [](const LayerOverride& layer) { return !layer.losers.empty(); })),
      troublesServers(std::ranges::any_of(overrides->layers, &LayerOverride::troublesServers)) {}

OverridesPane::OverridesPane(const QString& slot, ViewState& state)
    : m_state(state), m_title(new ElidedLabel), m_summary(makeParagraph()), m_map(new PlotPanel("overridesMap", state)),
      m_rules(new ListView("rules" + slot, ListView::kLastColumn)),
      m_layers(new ListView("overrideLayers" + slot, ListView::kNoColumn)) {
    setObjectName("overrides" + slot);
    m_summary->setObjectName("overridesSummary");
    QToolButton* exportButton = makeButton("exportLayers", tr("Export CSV…"));
    for (ListView* list : {m_rules, m_layers}) {
        list->enableSorting();
        list->rows().arrangeIn(*new Background(state, list));
    }
    m_rules->setEmptyText(tr("There are no rules: every layer gets the default."));
    m_layers->setEmptyText(tr("No layer to show."));
    m_map->describeItemsWith([this](size_t layer) { return qs(describeLayer(*m_wanted, m_wanted->layers[layer])); });
    fillWith(this, makeColumn({makeRow({m_title->bold(), nullptr, exportButton}), m_summary, m_map}, 2));

    connect(exportButton, &QToolButton::clicked, this, [this] {
        if (!m_wanted)
            return;
        pickOutputFile(this, tr("Export the overrides"), "overrides.csv",
                       [this, overrides = m_wanted](const std::filesystem::path& path) {
                           m_state.backend().save({{path, [overrides] { return overridesCsv(*overrides); }}});
                       });
    });
    connect(&m_layers->rows(), &ListModel::modelReset, this, &OverridesPane::hideEmptyColumns);
    connect(m_rules, &ListView::rowSelected, this, &OverridesPane::drawMap);
    connect(m_layers, &ListView::rowSelected, this, [this](size_t row) { withTensor(row, &ViewState::select); });
    connect(m_layers, &ListView::rowOpened, this, [this](size_t row) { withTensor(row, &ViewState::open); });
    connect(&m_map->view(), &FigureView::itemsChosen, this, [this](const std::vector<size_t>& layers) {
        if (!layers.empty())
            withTensor(layers.front(), &ViewState::select);
    });
}

void OverridesPane::setFilter(const QString& words) {
    m_rules->rows().setFilter(words);
    m_layers->rows().setFilter(words);
}

void OverridesPane::showModel(std::optional<CandidateId> candidate, bool onlyOverridden) {
    const Report& report = m_state.report();
    const ModelInfo& model = candidate ? report.candidates[*candidate] : report.reference.value();
    m_title->setText(qs(model.label));
    if (m_wanted != model.overrides) {
        forgetModel();
        m_wanted = model.overrides;
        m_background.run(
            [overrides = m_wanted] { return freedInBackground(std::make_shared<const Resolved>(overrides)); },
            [this](std::shared_ptr<const Resolved> resolved) {
                m_resolved = std::move(resolved);
                m_summary->setText(qs(m_resolved->summary));
                listRules();
                listLayers();
                drawMap(std::nullopt);
            });
    }
    m_candidate = candidate;
    if (std::exchange(m_onlyOverridden, onlyOverridden) != onlyOverridden && m_resolved)
        listLayers();
}

void OverridesPane::forgetModel() {
    m_background.drop();
    m_rules->rows().clearRows();
    m_layers->rows().clearRows();
    m_map->setFigure({});
    m_summary->clear();
    m_wanted.reset();
    m_resolved.reset();
    m_candidate.reset();
}

std::string_view OverridesPane::layerOf(TensorId tensor) const {
    const TensorRecord& record = *m_state.report().tensors[tensor];
    return withoutSuffix(record.nameIn(m_candidate ? record.candidates.at(*m_candidate) : record.reference), ".weight");
}

void OverridesPane::listRules() {
    m_rules->rows().setRows({{tr("Rule, in file order")},
                             {tr("Settings")},
                             {tr("Matches"), true, tr("The linear layers that the rule reaches")},
                             {tr("Applies to"), true, tr("Those of them that no other rule takes first")},
                             {tr("Cost"), true, tr("What those take, less what they would take without the rule")},
                             {tr("Remark")}},
                            m_resolved->families.size(),
                            [table = rulesTable(m_resolved->families), resolved = m_resolved](size_t row, int column) {
                                const Rule& rule = resolved->families[row].total;
                                const std::array<std::optional<double>, 6> numbers{
                                    std::nullopt, std::nullopt, rule.matches, rule.wins, rule.costBytes};
                                return ListCell{.text = qs(table.rows[row][static_cast<size_t>(column)]),
                                                .number = numbers.at(static_cast<size_t>(column)),
                                                .isAlert = rule.verdict >= Verdict::Overreaching};
                            });
}

void OverridesPane::listLayers() {
    const auto isListed = [overrides = m_wanted, listsAll = !m_onlyOverridden](size_t row) {
        const LayerOverride& layer = overrides->layers[row];
        return listsAll || layer.isOverridden || layer.contradictsStorage() || layer.troublesServers();
    };
    m_layers->rows().setRows({{tr("Layer")},
                              {tr("Declared"), false, tr("What the loader makes of the config")},
                              {tr("Stored"), false, tr("What the tensors' own shapes say")},
                              {tr("Rule"), false, tr("The rule that wins the layer")},
                              {tr("Also matched by"), false, tr("Other rules that match it")},
                              {tr("Servers"), false, tr("Where vLLM or SGLang would not load it as declared")}},
                             m_wanted->layers.size(),
                             [overrides = m_wanted](size_t row, int column) {
                                 return layerCell(*overrides, overrides->layers[row], column);
                             },
                             {.isListed = isListed});
}

void OverridesPane::hideEmptyColumns() {
    if (!m_resolved)
        return;
    m_layers->setColumnHidden(kStored, m_wanted->isPartial);
    m_layers->setColumnHidden(kLosers, !m_resolved->hasLosers);
    m_layers->setColumnHidden(kServers, !m_resolved->troublesServers);
}

void OverridesPane::drawMap(std::optional<size_t> family) {
    struct Drawn {
        Figure figure;
        std::optional<size_t> firstLit;
    };
    const auto draw = [resolved = m_resolved, family, label = m_title->text().toStdString()] {
        const std::vector<bool> isLit =
            family ? layersMatchedBy(resolved->families[*family], *resolved->overrides) : std::vector<bool>();
        const auto first = std::ranges::find(isLit, true);
        return Drawn{overridesFigure(resolved->layout, *resolved->overrides, label, isLit),
                     first == isLit.end() ? std::nullopt : std::optional<size_t>(first - isLit.begin())};
    };
    m_background.run(draw, [this](Drawn drawn) {
        m_map->setFigure(std::move(drawn.figure));
        if (drawn.firstLit)
            withTensor(*drawn.firstLit, &ViewState::select);
        showSelection();
    });
}

void OverridesPane::showSelection() {
    const std::optional<TensorId> selection = m_state.selection();
    if (!m_resolved || !selection)
        return;
    const std::vector<LayerOverride>& layers = m_wanted->layers;
    m_layers->showAsCurrent(std::ranges::find(layers, layerOf(*selection), &LayerOverride::layer) - layers.begin());
}

void OverridesPane::withTensor(size_t layer, void (ViewState::*action)(TensorId)) {
    const std::vector<TensorId> found = m_state.report().tensorsWhere(
        [&](TensorId tensor) { return layerOf(tensor) == m_wanted->layers[layer].layer; });
    if (!found.empty())
        (m_state.*action)(found.front());
}

} // namespace ql
