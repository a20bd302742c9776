#include "widgets/models/plan_state.h"

namespace ql {

class PlanState::Edit final : public QUndoCommand {
public:
    Edit(PlanState& state, const QString& what, Plan plan, NamedPlan start)
        : QUndoCommand(what), m_state(state), m_other(std::move(plan)), m_otherStart(std::move(start)) {}

    void undo() override { redo(); }
    void redo() override {
        std::swap(m_state.m_plan, m_other);
        std::swap(m_state.m_start, m_otherStart);
        Q_EMIT m_state.planChanged();
        Q_EMIT m_state.edited();
    }

private:
    PlanState& m_state;
    Plan m_other;
    NamedPlan m_otherStart;
};

std::vector<size_t> PlanState::chosen() const {
    std::vector<size_t> layers;
    for (size_t layer = 0; layer < m_isChosen.size(); ++layer) {
        if (m_isChosen[layer])
            layers.push_back(layer);
    }
    return layers;
}

void PlanState::reset(PlanSpacePtr space, NamedPlan start, std::optional<RestoredPlan> kept) {
    m_history.clear();
    m_start = std::move(start);
    m_plan = kept ? kept->plan : m_start.plan;
    m_settings = kept ? kept->settings : PlanSettings();
    m_files.clear();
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
    m_files = plansOfCandidates(*m_space, report);
    Q_EMIT planChanged();
}

void PlanState::edit(const QString& what, Plan plan) {
    if (plan != m_plan)
        m_history.push(new Edit(*this, what, std::move(plan), m_start));
}

void PlanState::startFrom(const NamedPlan& start) {
    if (start.plan != m_plan || start.name != m_start.name)
        m_history.push(new Edit(*this, tr("the new start"), start.plan,
                                start)); // the text becomes a tooltip, so it holds no label
}

void PlanState::setSettings(PlanSettings settings) {
    m_settings = std::move(settings);
    Q_EMIT planChanged();
    Q_EMIT edited();
}

void PlanState::choose(const std::vector<size_t>& layers, bool adds) {
    if (!adds)
        m_isChosen.assign(m_isChosen.size(), false);
    for (const size_t layer : layers)
        m_isChosen[layer] = true;
    Q_EMIT choiceChanged();
}

} // namespace ql
