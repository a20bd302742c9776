#pragma once

#include "widgets/views/view.h"

class QComboBox;
class QLabel;

namespace ql {

class ListView;
class PlotPanel;

/// Output error: the figures of every candidate, and where A and B drift and which of their predictions changed most.
class OutputPane : public View {
    Q_OBJECT

public:
    explicit OutputPane(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    void showChangedTokens();

    ListView* m_figures;
    QLabel* m_coverage;
    PlotPanel* m_drift;
    QComboBox* m_whose;
    ListView* m_changed;
};

} // namespace ql
