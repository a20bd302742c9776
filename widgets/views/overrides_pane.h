#pragma once

#include "engine/figures/layer_map.h"
#include "engine/overrides/families.h"
#include "widgets/models/view_state.h"

#include <QWidget>

class QLabel;

namespace ql {

class ElidedLabel;
class ListView;
class PlotPanel;

/// The overrides of one model: a map, its rules and its layers. Choosing a rule lights what it matches.
class OverridesPane : public QWidget {
    Q_OBJECT

public:
    OverridesPane(const QString& name, ViewState& state);

    void setFilter(const QString& words);
    /// Without `candidate`, the reference.
    void showModel(std::optional<CandidateId> candidate, bool onlyOverridden, const SharedTypes& types);
    void showSelection();
    void forgetModel();

private:
    [[nodiscard]] std::string_view layerOf(TensorId tensor) const;
    void listRules();
    void listLayers();
    void light(const std::vector<bool>& isLit);
    void lightFamily(size_t family);
    void withTensor(size_t layer, void (ViewState::*action)(TensorId));

    ViewState& m_state;
    ElidedLabel* m_title;
    QLabel* m_summary;
    PlotPanel* m_map;
    ListView* m_rules;
    ListView* m_layers;
    std::shared_ptr<const Overrides> m_overrides; ///< null while it shows no model
    std::vector<RuleFamily> m_families;
    LayerMap m_layout;
    SharedTypes m_types;
    bool m_onlyOverridden = false;
    std::vector<size_t> m_listed;
    std::optional<CandidateId> m_candidate; ///< absent for the reference
};

} // namespace ql
