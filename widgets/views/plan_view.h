#pragma once

#include "engine/figures/layer_map.h"
#include "engine/forward/scoring_text.h"
#include "widgets/models/plan_state.h"
#include "widgets/views/view.h"

class QComboBox;
class QLabel;
class QMenu;

namespace ql {

class ListView;
class PlanControls;
class PlotPanel;

/// What the next run should make of each layer, with the size and error that it would have.
class PlanView : public View {
    Q_OBJECT

public:
    explicit PlanView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;

private:
    void chooseQuantizer(const PlanSource& source);
    void fillBasisMenu();
    void simulate();
    void adopt(const PlanSpacePtr& space);
    [[nodiscard]] NamedPlan usualStart(const PlanSpace& space) const;
    /// These two return what to tell the user.
    [[nodiscard]] std::string begin(const PlanSpacePtr& space);
    [[nodiscard]] std::string takeUpOpenedPlan();
    void keep();
    void forget(const QString& reason);
    void say(const QString& message);
    void showPlan();
    void showLayers();

    PlanState m_plan;
    PlanSource m_source;
    LayerMap m_layout;
    /// The last edit could not be written.
    bool m_isUnkept = false;

    SimulationSettings m_settings{.tokens = ScoringText::kUsualTokens};
    QComboBox* m_quantizer;
    QMenu* m_basisMenu;
    PlanControls* m_controls;
    QLabel* m_summary;
    QLabel* m_message;
    PlotPanel* m_map;
    PlotPanel* m_curve;
    ListView* m_layers;
};

} // namespace ql
