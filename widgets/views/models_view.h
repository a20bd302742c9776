#pragma once

#include "widgets/views/view.h"

class QTabWidget;

namespace ql {

class ListView;

/// The models as wholes: totals, formats, what went wrong, and their metadata side by side.
class ModelsView : public View {
    Q_OBJECT

public:
    explicit ModelsView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;

private:
    void listProblems();
    void listMetadata();

    ListView* m_summary;
    ListView* m_formats;
    ListView* m_kinds;
    ListView* m_adapted;
    QTabWidget* m_tabs;
    ListView* m_problems;
    QWidget* m_problemsPane;
    ListView* m_metadata;
};

} // namespace ql
