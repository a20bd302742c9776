#pragma once

#include "widgets/models/list_model.h"

#include <QTableView>

namespace ql {

/// A table with its own ListModel. Rows are always given as the source's, whatever the sorting.
class ListView : public QTableView {
    Q_OBJECT

public:
    /// `stretchColumn` takes the spare width; with -1 the table scrolls sideways instead.
    explicit ListView(const QString& name, int stretchColumn = 0, QWidget* parent = nullptr);

    [[nodiscard]] ListModel& rows() const { return *m_model; }
    void enableSorting();
    void setEmptyText(const QString& text);
    /// Does not emit rowSelected().
    void showAsCurrent(std::optional<size_t> row);
    [[nodiscard]] std::vector<size_t> selectedRows() const;
    /// Makes the table just high enough for its rows, up to `mostRows`.
    void fitHeightToRows(int mostRows);
    void fitColumns();

Q_SIGNALS:
    void rowSelected(size_t row);
    void rowClicked(size_t row);
    /// By a double click or Enter.
    void rowOpened(size_t row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void keyPressEvent(QKeyEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    /// The selected rows, for the clipboard.
    [[nodiscard]] virtual QString selectionAsText() const;

private:
    [[nodiscard]] size_t rowOf(const QModelIndex& index) const {
        return m_model->order()[static_cast<size_t>(index.row())];
    }

    ListModel* m_model;
    int m_stretchColumn;
    QString m_emptyText;
};

} // namespace ql
