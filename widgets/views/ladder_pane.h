#pragma once

#include "engine/report/ladder_text.h"
#include "widgets/views/view.h"

class QLineEdit;

namespace ql {

class ConclusionList;
class ListView;
class PlotPanel;

/// Every file in one table and one plot. A click puts one into A or B.
class LadderPane : public View {
    Q_OBJECT

public:
    explicit LadderPane(ViewState& state, QWidget* parent = nullptr);

Q_SIGNALS:
    void budgetChanged(std::optional<uint64_t> bytes);

protected:
    void refresh() override;
    void forgetReport() override;

private:
    struct Contents;

    void present(Contents contents);
    void takeBudget();
    void offerSlots(QPoint position);

    ListView* m_files;
    PlotPanel* m_plot;
    QLineEdit* m_budget;
    ConclusionList* m_faults;
    std::optional<uint64_t> m_budgetBytes;
    std::vector<CandidateId> m_listed;
    size_t m_slotCount = 0; ///< the first columns, which mark A and B
};

} // namespace ql
