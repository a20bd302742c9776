#include "widgets/views/overrides_view.h"

#include "engine/core/text.h"
#include "engine/report/export/tables.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QSplitter>
#include <QToolButton>

#include <unordered_map>

namespace ql {
namespace {

using OverridesPtr = std::shared_ptr<const Overrides>;

ListCell countCell(size_t count) {
    return {QString::number(count), static_cast<double>(count)};
}

ListCell ruleCell(const Rule& rule, int column) {
    switch (column) {
    case 0: return {qs(rule.key)};
    case 1: return {.text = qs(rule.problem.empty() ? rule.settings : rule.problem), .isAlert = !rule.problem.empty()};
    case 2: return countCell(rule.matches);
    default: return countCell(rule.wins);
    }
}

/// Short enough for two models side by side; the tooltip has it in words.
QString briefly(std::optional<int> bits, std::optional<int64_t> groupSize) {
    if (!bits || *bits >= DeclaredScheme::kUnquantizedBits)
        return bits ? QObject::tr("unquantized") : QObject::tr("unreadable");
    return qs(concat(*bits, "-bit", !groupSize ? "" : *groupSize < 0 ? " channel" : concat(" g", *groupSize)));
}

ListCell layerCell(const Overrides& overrides, const LayerOverride& layer, int column) {
    const bool isWrong = layer.contradictsStorage();
    switch (column) {
    case 0: return {.text = qs(layer.layer), .isAlert = isWrong};
    case 1:
        return {.text = briefly(layer.declared.bits, layer.declared.groupSize),
                .toolTip = qs(layer.declared.text()),
                .isAlert = isWrong};
    case 2:
        return {.text = (isWrong ? "≠ " : "") + briefly(layer.storedBits, layer.storedGroupSize),
                .toolTip = qs(layer.storedText()),
                .isAlert = isWrong};
    default: {
        const Rule* rule = layer.rule ? &overrides.rules[*layer.rule] : nullptr;
        return {rule == nullptr ? QString() : rule->isPattern ? qs(rule->key) : QObject::tr("its own name")};
    }
    }
}

QString summaryOf(const ModelInfo& model) {
    const Overrides& overrides = *model.overrides;
    if (overrides.dialect.empty())
        return model.quantized ? QObject::tr("It has no auto-round or GPTQ config to resolve.")
                               : QObject::tr("It is not quantized.");
    const auto wrong = std::ranges::count_if(overrides.layers, &LayerOverride::contradictsStorage);
    return qs(concat("Default: ", overrides.defaults.text(), ". ",
                     std::ranges::count_if(overrides.layers, &LayerOverride::isOverridden), " of ",
                     counted(overrides.layers.size(), "linear layer"), " overridden",
                     wrong > 0 ? concat("; ", wrong, " not stored as declared.") : "."));
}

} // namespace

/// One model.
class OverridesView::Pane : public QWidget {
public:
    Pane(const QString& name, ViewState& state)
        : m_state(state), m_title(new ElidedLabel), m_summary(makeParagraph()), m_rules(new ListView("rules")),
          m_layers(new ListView("overrideLayers")) {
        setObjectName(name);
        QToolButton* exportButton = makeButton("export", tr("Export CSV…"));
        for (ListView* list : {m_rules, m_layers}) {
            list->enableSorting();
            list->setTextElideMode(Qt::ElideLeft);
        }
        m_rules->setEmptyText(tr("The config has no rules: every layer gets the default."));
        m_layers->setEmptyText(tr("No layer to show."));
        fillWith(this, makeColumn({makeRow({m_title->bold(), nullptr, exportButton}), m_summary,
                                   makeSplitter(name + "Lists", Qt::Vertical, {m_rules, m_layers}, {36, 64})}));

        connect(exportButton, &QToolButton::clicked, this, [this] {
            pickOutputFile(this, tr("Export the overrides"), "overrides.csv",
                           [this, overrides = m_overrides](const std::filesystem::path& path) {
                               m_state.backend().save({{path, [overrides] { return overridesCsv(*overrides); }}});
                           });
        });
        connect(m_rules, &ListView::rowSelected, this, [this](size_t rule) {
            const auto won =
                std::ranges::find(m_listed, rule, [this](size_t layer) { return m_overrides->layers[layer].rule; });
            m_layers->setCurrentIndex(m_layers->rows().indexOfRow(static_cast<size_t>(won - m_listed.begin())));
        });
        connect(m_layers, &ListView::rowSelected, this, [this](size_t row) { withTensor(row, &ViewState::select); });
        connect(m_layers, &ListView::rowOpened, this, [this](size_t row) { withTensor(row, &ViewState::open); });
    }

    void setFilter(const QString& words) {
        m_rules->rows().setFilter(words);
        m_layers->rows().setFilter(words);
    }

    /// Without `candidate`, the reference.
    void showModel(std::optional<size_t> candidate, bool onlyOverridden) {
        const Report& report = m_state.report();
        const ModelInfo& model = candidate ? report.candidates[*candidate] : report.reference.value();
        m_title->setText(qs(model.label));
        if (model.overrides == m_overrides && onlyOverridden == m_onlyOverridden)
            return;
        m_overrides = model.overrides;
        m_onlyOverridden = onlyOverridden;
        m_summary->setText(summaryOf(model));

        std::unordered_map<std::string_view, TensorId> tensorOfLayer;
        for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
            const TensorRecord& record = *report.tensors[tensor];
            if (const auto& storage = (candidate ? record.candidates[*candidate] : record.reference).storage)
                tensorOfLayer.emplace(withoutSuffix(storage->name, ".weight"), tensor);
        }
        m_listed.clear();
        m_tensors.clear();
        for (size_t i = 0; i < m_overrides->layers.size(); ++i) {
            const LayerOverride& layer = m_overrides->layers[i];
            if (onlyOverridden && !layer.isOverridden && !layer.contradictsStorage())
                continue;
            const auto tensor = tensorOfLayer.find(layer.layer);
            m_listed.push_back(i);
            m_tensors.push_back(tensor == tensorOfLayer.end() ? std::nullopt : std::optional(tensor->second));
        }
        fillLists();
    }

    void showSelection() {
        const auto selected = m_state.selection() ? std::ranges::find(m_tensors, m_state.selection()) : m_tensors.end();
        m_layers->showAsCurrent(selected - m_tensors.begin());
    }

private:
    void fillLists() {
        m_rules->rows().setRows({{tr("Rule, in file order")},
                                 {tr("Settings")},
                                 {tr("Matches"), true, tr("The linear layers that the rule reaches")},
                                 {tr("Wins"), true, tr("Those of them that no exact name or earlier pattern takes")}},
                                m_overrides->rules.size(), [overrides = m_overrides](size_t row, int column) {
                                    return ruleCell(overrides->rules[row], column);
                                });
        m_layers->rows().setRows({{tr("Layer")},
                                  {tr("Declared"), false, tr("What the loader makes of the config")},
                                  {tr("Stored"), false, tr("What the tensors' own shapes say")},
                                  {tr("Rule"), false, tr("The rule that wins the layer")}},
                                 m_listed.size(), [overrides = m_overrides, listed = m_listed](size_t row, int column) {
                                     return layerCell(*overrides, overrides->layers[listed[row]], column);
                                 });
        m_rules->fitColumns();
        m_layers->fitColumns();
    }

    void withTensor(size_t row, void (ViewState::*action)(TensorId)) {
        if (const std::optional<TensorId> tensor = m_tensors[row])
            (m_state.*action)(*tensor);
    }

    ViewState& m_state;
    ElidedLabel* m_title;
    QLabel* m_summary;
    ListView* m_rules;
    ListView* m_layers;
    OverridesPtr m_overrides;
    bool m_onlyOverridden = false;
    std::vector<size_t> m_listed;
    std::vector<std::optional<TensorId>> m_tensors; ///< one per listed layer
};

OverridesView::OverridesView(ViewState& state, QWidget* parent)
    : View(state, parent), m_filter(makeFilterBox("overrideFilter", tr("Filter rules and layers"))),
      m_onlyOverridden(new QCheckBox(tr("Only overridden or contradicted layers"))),
      m_panes{new Pane("overridesA", state), new Pane("overridesB", state)} {
    m_onlyOverridden->setObjectName("onlyOverridden");
    fillWith(this,
             makeColumn({makeRow({m_filter, m_onlyOverridden}),
                         makeSplitter("overrides", Qt::Horizontal, {m_panes[0], m_panes[1]}, {50, 50})}),
             6);
    connect(m_onlyOverridden, &QCheckBox::toggled, this, &OverridesView::requestRefresh);
    for (Pane* pane : m_panes)
        connect(m_filter, &QLineEdit::textChanged, pane, &Pane::setFilter);
}

void OverridesView::refresh() {
    std::vector<std::optional<size_t>> models(state().shown().begin(), state().shown().end());
    if (state().report().isDifference() && models.size() == 1)
        models.emplace(models.begin());
    for (size_t i = 0; i < m_panes.size(); ++i) {
        m_panes[i]->setVisible(i < models.size());
        if (i < models.size())
            m_panes[i]->showModel(models[i], m_onlyOverridden->isChecked());
    }
}

void OverridesView::showSelection() {
    for (Pane* pane : m_panes)
        pane->showSelection();
}

} // namespace ql
