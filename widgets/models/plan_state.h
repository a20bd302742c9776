#pragma once

#include "engine/planner/estimate.h"
#include "engine/planner/plan_saving.h"

#include <QUndoStack>

namespace ql {

/// The plan that is being edited: its history, the layers that are chosen, and what is measured of it.
class PlanState : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Null until a simulation has finished.
    [[nodiscard]] const PlanSpacePtr& space() const { return m_space; }
    [[nodiscard]] const Plan& plan() const { return m_plan; }
    /// What the plan is held against.
    [[nodiscard]] const NamedPlan& start() const { return m_start; }
    [[nodiscard]] const PlanSettings& settings() const { return m_settings; }
    [[nodiscard]] TypeSet allowedTypes() const {
        return m_settings.allowed.value_or(usualTypes(*m_space, m_start.plan));
    }
    [[nodiscard]] const Measurements& measured() const { return m_measured; }
    /// The types of the candidates that are open.
    [[nodiscard]] const std::vector<NamedPlan>& files() const { return m_files; }
    [[nodiscard]] QUndoStack& history() { return m_history; }
    /// A flag for each layer.
    [[nodiscard]] const std::vector<bool>& isChosen() const { return m_isChosen; }
    [[nodiscard]] std::vector<size_t> chosen() const;

    /// Starts afresh, which cannot be undone. The plan is `start`, unless one was `kept`.
    void reset(PlanSpacePtr space, NamedPlan start, std::optional<RestoredPlan> kept = {});
    /// The same layers, simulated again. The plan and its history stay.
    void replaceSpace(PlanSpacePtr space);
    void measure(const Report& report);
    void edit(const QString& what, Plan plan);
    /// An edit that also changes what the plan is held against.
    void startFrom(const NamedPlan& start);
    void setSettings(PlanSettings settings);
    void choose(const std::vector<size_t>& layers, bool adds);

Q_SIGNALS:
    void planChanged();
    /// The user has changed the plan or its settings.
    void edited();
    void choiceChanged();

private:
    class Edit;

    PlanSpacePtr m_space;
    Plan m_plan;
    NamedPlan m_start;
    PlanSettings m_settings;
    Measurements m_measured;
    std::vector<NamedPlan> m_files;
    std::vector<bool> m_isChosen;
    QUndoStack m_history;
};

} // namespace ql
