#pragma once

#include "engine/report/conclusions.h"
#include "widgets/models/view_state.h"

#include <QWidget>

namespace ql {

/// A few conclusions, each with its reasons and a button that leads to its tensor.
class ConclusionList : public QWidget {
    Q_OBJECT

public:
    ConclusionList(const QString& name, ViewState& state);

    void setConclusions(const std::vector<Conclusion>& conclusions);

private:
    QWidget* makeItem(const Conclusion& conclusion);

    ViewState& m_state;
    std::vector<Conclusion> m_shown;
};

} // namespace ql
