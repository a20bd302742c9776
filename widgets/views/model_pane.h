#pragma once

#include "widgets/views/view.h"

class QTabWidget;

namespace ql {

class ConclusionList;
class ListView;
class PlotPanel;

/// The model in A: the conclusions on it, what it is, and where its bytes go.
class ModelPane : public View {
    Q_OBJECT

public:
    explicit ModelPane(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    struct Contents;

    void present(Contents contents);

    ConclusionList* m_conclusions;
    ListView* m_facts;
    QTabWidget* m_tables;
    PlotPanel* m_plot;
};

} // namespace ql
