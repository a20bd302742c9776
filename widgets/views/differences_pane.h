#pragma once

#include "engine/report/audit_text.h"
#include "widgets/views/view.h"

class QLabel;

namespace ql {

class ListView;

/// Where each candidate's settings and tokenizer depart from the reference's. The selected row's files and keys are
/// named beneath.
class DifferencesPane : public View {
    Q_OBJECT

public:
    explicit DifferencesPane(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;

private:
    void showDifference(size_t row);

    ListView* m_list;
    QLabel* m_detail;
    std::shared_ptr<const std::vector<ListedDifference>> m_rows;
    size_t m_current = 0;
};

} // namespace ql
