#pragma once

#include "widgets/views/view.h"

class QLabel;
class QToolButton;

namespace ql {

class ElidedLabel;
class ListView;

/// What is wrong with the open models. Each finding leads to its tensors.
class FindingsView : public View {
    Q_OBJECT

public:
    explicit FindingsView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;

private:
    void listFindings();
    void showFinding(size_t row);
    void openTensor(size_t index);

    ElidedLabel* m_summary;
    ListView* m_list;
    QWidget* m_detail = nullptr;
    ElidedLabel* m_title;
    QLabel* m_message;
    QToolButton* m_open;
    ListView* m_tensors;
    QLabel* m_coverage;
    ReportPtr m_report;
    size_t m_current = 0;
};

} // namespace ql
