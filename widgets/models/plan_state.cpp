#include "widgets/models/plan_state.h"

namespace ql {

class PlanState::Edit final : public QUndoCommand {
public:
    Edit(PlanState& state, const QString& what, Plan plan)
        : QUndoCommand(what), m_state(state), m_other(std::move(plan)) {}

    void undo() override { redo(); }
    void redo() override {
        std::swap(m_state.m_plan, m_other);
        Q_EMIT m_state.planChanged();
    }

private:
    PlanState& m_state;
    Plan m_other;
};

std::vector<size_t> PlanState::chosen() const {
    std::vector<size_t> layers;
    for (size_t layer = 0; layer < m_isChosen.size(); ++layer) {
        if (m_isChosen[layer])
            layers.push_back(layer);
    }
    return layers;
}

void PlanState::reset(PlanSpacePtr space, Plan plan) {
    m_history.clear();
    m_plan = std::move(plan);
    m_isChosen.assign(m_plan.choices.size(), false);
    m_measured = {};
    replaceSpace(std::move(space));
}

void PlanState::replaceSpace(PlanSpacePtr space) {
    m_space = std::move(space);
    Q_EMIT planChanged();
}

void PlanState::measure(const Report& report) {
    m_measured = report.reference ? Measurements(*m_space, report) : Measurements();
    Q_EMIT planChanged();
}

void PlanState::edit(const QString& what, Plan plan) {
    if (plan != m_plan)
        m_history.push(new Edit(*this, what, std::move(plan)));
}

void PlanState::choose(const std::vector<size_t>& layers, bool adds) {
    if (!adds)
        m_isChosen.assign(m_isChosen.size(), false);
    for (const size_t layer : layers)
        m_isChosen[layer] = true;
    Q_EMIT choiceChanged();
}

} // namespace ql
