#include "widgets/views/overrides_pane.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/export/tables.h"
#include "engine/report/override_tables.h"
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

} // namespace

OverridesPane::OverridesPane(const QString& name, ViewState& state)
    : m_state(state), m_title(new ElidedLabel), m_summary(makeParagraph()), m_map(new PlotPanel("overridesMap", state)),
      m_rules(new ListView("rules", -1)), m_layers(new ListView("overrideLayers", -1)) {
    setObjectName(name);
    m_summary->setObjectName("overridesSummary");
    QToolButton* exportButton = makeButton("exportLayers", tr("Export CSV…"));
    for (ListView* list : {m_rules, m_layers})
        list->enableSorting();
    m_rules->setEmptyText(tr("There are no rules: every layer gets the default."));
    m_layers->setEmptyText(tr("No layer to show."));
    m_map->describeItemsWith(
        [this](size_t layer) { return qs(describeLayer(*m_overrides, m_overrides->layers[layer])); });
    fillWith(this, makeColumn({makeRow({m_title->bold(), nullptr, exportButton}), m_summary,
                               makeSplitter(name + "Parts", Qt::Vertical, {m_map, m_rules, m_layers}, {44, 26, 30})}));

    connect(exportButton, &QToolButton::clicked, this, [this] {
        if (!m_overrides)
            return;
        pickOutputFile(this, tr("Export the overrides"), "overrides.csv",
                       [this, overrides = m_overrides](const std::filesystem::path& path) {
                           m_state.backend().save({{path, [overrides] { return overridesCsv(*overrides); }}});
                       });
    });
    connect(m_rules, &ListView::rowSelected, this, &OverridesPane::lightFamily);
    connect(m_layers, &ListView::rowSelected, this,
            [this](size_t row) { withTensor(m_listed[row], &ViewState::select); });
    connect(m_layers, &ListView::rowOpened, this, [this](size_t row) { withTensor(m_listed[row], &ViewState::open); });
    connect(&m_map->view(), &FigureView::itemsChosen, this, [this](const std::vector<size_t>& layers) {
        if (!layers.empty())
            withTensor(layers.front(), &ViewState::select);
    });
}

void OverridesPane::setFilter(const QString& words) {
    m_rules->rows().setFilter(words);
    m_layers->rows().setFilter(words);
}

void OverridesPane::showModel(std::optional<CandidateId> candidate, bool onlyOverridden, const SharedTypes& types) {
    const Report& report = m_state.report();
    const ModelInfo& model = candidate ? report.candidates[*candidate] : report.reference.value();
    m_title->setText(qs(model.label));
    m_candidate = candidate;
    const bool isNew = std::exchange(m_overrides, model.overrides) != model.overrides;
    if (isNew) {
        m_summary->setText(qs(describeOverrides(*m_overrides)));
        m_families = familiesOf(*m_overrides);
        m_layout = mapOf(*m_overrides);
        listRules();
    }
    if (std::exchange(m_types, types) != types || isNew)
        light({});
    if (std::exchange(m_onlyOverridden, onlyOverridden) != onlyOverridden || isNew)
        listLayers();
}

void OverridesPane::forgetModel() {
    m_rules->rows().clearRows();
    m_layers->rows().clearRows();
    m_map->setFigure({});
    m_overrides.reset();
    m_candidate.reset();
    m_families.clear();
    m_listed.clear();
}

std::string_view OverridesPane::layerOf(TensorId tensor) const {
    const TensorRecord& record = *m_state.report().tensors[tensor];
    return withoutSuffix(record.nameIn(m_candidate ? record.candidates.at(*m_candidate) : record.reference), ".weight");
}

void OverridesPane::listRules() {
    m_rules->rows().setRows({{tr("Rule, in file order")},
                             {tr("Settings")},
                             {tr("Matches"), true, tr("The linear layers that the rule reaches")},
                             {tr("Wins"), true, tr("Those of them that no other rule takes first")},
                             {tr("Cost"), true, tr("What those take, less what they would take without the rule")},
                             {tr("Remark")}},
                            m_families.size(),
                            [table = rulesTable(m_families), families = m_families](size_t row, int column) {
                                const Rule& rule = families[row].total;
                                const std::array<std::optional<double>, 6> numbers{
                                    std::nullopt, std::nullopt, rule.matches, rule.wins, rule.costBytes};
                                return ListCell{.text = qs(table.rows[row][static_cast<size_t>(column)]),
                                                .number = numbers.at(static_cast<size_t>(column)),
                                                .isAlert = rule.verdict >= Verdict::Overreaching};
                            });
    m_rules->fitColumns();
}

void OverridesPane::listLayers() {
    const std::vector<LayerOverride>& layers = m_overrides->layers;
    m_listed.clear();
    for (size_t i = 0; i < layers.size(); ++i) {
        if (!m_onlyOverridden || layers[i].isOverridden || layers[i].contradictsStorage() ||
            layers[i].troublesServers())
            m_listed.push_back(i);
    }
    m_layers->rows().setRows({{tr("Layer")},
                              {tr("Declared"), false, tr("What the loader makes of the config")},
                              {tr("Stored"), false, tr("What the tensors' own shapes say")},
                              {tr("Rule"), false, tr("The rule that wins the layer")},
                              {tr("Lost"), false, tr("Other rules that match it")},
                              {tr("Servers"), false, tr("Where vLLM or SGLang would not load it as declared")}},
                             m_listed.size(), [overrides = m_overrides, listed = m_listed](size_t row, int column) {
                                 return layerCell(*overrides, overrides->layers[listed[row]], column);
                             });
    m_layers->setColumnHidden(kStored, m_overrides->isPartial);
    m_layers->setColumnHidden(
        kLosers, std::ranges::all_of(layers, [](const LayerOverride& layer) { return layer.losers.empty(); }));
    m_layers->setColumnHidden(kServers, std::ranges::none_of(layers, &LayerOverride::troublesServers));
    m_layers->fitColumns();
}

void OverridesPane::light(const std::vector<bool>& isLit) {
    m_map->setFigure(overridesFigure(m_layout, *m_overrides, m_title->text().toStdString(), isLit, m_types));
}

void OverridesPane::lightFamily(size_t family) {
    std::vector<bool> isInFamily(m_overrides->rules.size());
    for (const size_t rule : m_families[family].rules)
        isInFamily[rule] = true;
    std::vector<bool> isLit;
    for (const LayerOverride& layer : m_overrides->layers)
        isLit.push_back((layer.rule && isInFamily[*layer.rule]) ||
                        std::ranges::any_of(layer.losers, [&](size_t rule) { return isInFamily[rule]; }));
    if (const auto first = std::find(isLit.begin(), isLit.end(), true); first != isLit.end())
        withTensor(static_cast<size_t>(first - isLit.begin()), &ViewState::select);
    light(isLit);
}

void OverridesPane::showSelection() {
    if (!m_overrides)
        return;
    const auto selected =
        m_state.selection()
            ? std::ranges::find(m_listed, layerOf(m_state.selection().value()),
                                [this](size_t layer) -> std::string_view { return m_overrides->layers[layer].layer; })
            : m_listed.end();
    m_layers->showAsCurrent(selected - m_listed.begin());
}

void OverridesPane::withTensor(size_t layer, void (ViewState::*action)(TensorId)) {
    const std::vector<TensorId> found = m_state.report().tensorsWhere(
        [&](TensorId tensor) { return layerOf(tensor) == m_overrides->layers[layer].layer; });
    if (!found.empty())
        (m_state.*action)(found.front());
}

} // namespace ql
