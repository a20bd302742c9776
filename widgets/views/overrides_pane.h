#pragma once

#include "engine/figures/layer_map.h"
#include "engine/overrides/families.h"
#include "widgets/models/background.h"
#include "widgets/models/view_state.h"

#include <QWidget>

class QLabel;

namespace ql {

class ElidedLabel;
class ListView;
class PlotPanel;

/// The overrides of one model. The pane itself is their map; its tables of rules and of layers need the whole width,
/// and so are placed by its owner. Choosing a rule lights what it matches.
class OverridesPane : public QWidget {
    Q_OBJECT

public:
    /// `slot` is its letter.
    OverridesPane(const QString& slot, ViewState& state);

    [[nodiscard]] ListView* ruleTable() const { return m_rules; }
    [[nodiscard]] ListView* layerTable() const { return m_layers; }

    void setFilter(const QString& words);
    /// Without `candidate`, the reference.
    void showModel(std::optional<CandidateId> candidate, bool onlyOverridden);
    void showSelection();
    void forgetModel();

private:
    /// All that takes a pass over the layers.
    struct Resolved {
        explicit Resolved(std::shared_ptr<const Overrides> of);

        std::shared_ptr<const Overrides> overrides;
        std::string summary;
        std::vector<RuleFamily> families;
        LayerMap layout;
        bool hasLosers;
        bool troublesServers;
    };

    [[nodiscard]] std::string_view layerOf(TensorId tensor) const;
    void listRules();
    void listLayers();
    void hideEmptyColumns();
    /// With the layers of that family lit, if one is given.
    void drawMap(std::optional<size_t> family);
    void withTensor(size_t layer, void (ViewState::*action)(TensorId));

    ViewState& m_state;
    ElidedLabel* m_title;
    QLabel* m_summary;
    PlotPanel* m_map;
    ListView* m_rules;
    ListView* m_layers;
    std::shared_ptr<const Overrides> m_wanted;
    std::shared_ptr<const Resolved> m_resolved; ///< null until m_wanted is resolved
    bool m_onlyOverridden = false;
    std::optional<CandidateId> m_candidate; ///< absent for the reference
    Background m_background{m_state, this};
};

} // namespace ql
