#pragma once

#include "widgets/models/background.h"
#include "widgets/models/plan_state.h"
#include "widgets/models/view_state.h"

#include <QWidget>

class QComboBox;
class QLineEdit;
class QMenu;

namespace ql {

/// The two rows of controls that change a plan: as a whole, and for the chosen layers.
class PlanControls : public QWidget {
    Q_OBJECT

public:
    /// `first` goes in front of the other controls, and stays enabled without a plan.
    PlanControls(ViewState& view, PlanState& state, QWidget* first);

    /// Call it when the state has another space, or none, or other settings.
    void showSpace();

Q_SIGNALS:
    /// What came of the last action; empty if there is nothing to say.
    void said(const QString& message);

private:
    QList<QWidget*> makePlanRow();
    QList<QWidget*> makeLayerRow();
    void fillStartMenu(QMenu& menu);
    void showAllowedTypes();
    void takeAllowedTypes();
    void suggest();
    void matchRule();
    void setChosenType();
    void pinChosen(bool isPinned);
    void exportPlan();

    ViewState& m_view;
    PlanState& m_state;
    QLineEdit* m_budget;
    QLineEdit* m_rule;
    QComboBox* m_type;
    QMenu* m_allowed;
    QList<QWidget*> m_needPlan;
    QList<QWidget*> m_needChoice;
    Background m_matching{m_view, this};
};

} // namespace ql
