#pragma once

#include "engine/planner/estimate.h"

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
    [[nodiscard]] const Measurements& measured() const { return m_measured; }
    [[nodiscard]] QUndoStack& history() { return m_history; }
    /// A flag for each layer.
    [[nodiscard]] const std::vector<bool>& isChosen() const { return m_isChosen; }
    [[nodiscard]] std::vector<size_t> chosen() const;

    /// Starts afresh with `plan`, which cannot be undone.
    void reset(PlanSpacePtr space, Plan plan);
    /// The same layers, simulated again. The plan and its history stay.
    void replaceSpace(PlanSpacePtr space);
    void measure(const Report& report);
    void edit(const QString& what, Plan plan);
    void choose(const std::vector<size_t>& layers, bool adds);

Q_SIGNALS:
    void planChanged();
    void choiceChanged();

private:
    class Edit;

    PlanSpacePtr m_space;
    Plan m_plan;
    Measurements m_measured;
    std::vector<bool> m_isChosen;
    QUndoStack m_history;
};

} // namespace ql
