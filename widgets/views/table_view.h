#pragma once

#include "engine/report/columns.h"
#include "widgets/views/view.h"

class QMenu;

namespace ql {

class ElidedLabel;

/// Every metric of every tensor of every file. What is copied or exported is what is shown, at full precision.
class TableView : public View {
    Q_OBJECT

public:
    explicit TableView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;
    void showSelection() override;

private:
    class List;

    void present(const ReportPtr& report, std::shared_ptr<const std::vector<TableRow>> rows);
    QMenu* makeColumnMenu();
    void applyColumnChoice();
    /// Makes the text later, on any thread, from what is shown now.
    [[nodiscard]] std::function<std::string()> textOf(const std::vector<size_t>& rows, char separator) const;

    List* m_list;
    ElidedLabel* m_count;

    QStringList m_chosen;
    Background m_copying;
    ReportPtr m_report;
    std::shared_ptr<const std::vector<TableRow>> m_rows;
};

} // namespace ql
