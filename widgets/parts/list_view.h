#pragma once

#include "widgets/models/list_model.h"

#include <QTableView>
#include <QTimer>

#include <climits>

namespace ql {

/// A table with its own ListModel. Rows are always given as the source's, whatever the sorting. Nothing in it is cut
/// short: where the width runs out, text wraps, and where that is not enough, the table scrolls.
class ListView : public QTableView {
    Q_OBJECT

public:
    static constexpr int kNoColumn = -1;
    static constexpr int kLastColumn = INT_MAX;

    /// `stretchColumn` takes the spare width.
    explicit ListView(const QString& name, int stretchColumn = 0, QWidget* parent = nullptr);

    [[nodiscard]] ListModel& rows() const { return *m_model; }
    [[nodiscard]] size_t rowOf(const QModelIndex& index) const {
        return m_model->order()[static_cast<size_t>(index.row())];
    }
    void enableSorting();
    void setEmptyText(const QString& text);
    /// Does not emit rowSelected().
    void showAsCurrent(std::optional<size_t> row);
    [[nodiscard]] std::vector<size_t> selectedRows() const;
    /// From now on the table is just high enough for its rows, up to `mostRows`.
    void fitHeightToRows(int mostRows);
    /// For after columns were hidden or shown. New rows and a new size are fitted without it.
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
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    /// The selected rows, for the clipboard.
    [[nodiscard]] virtual QString selectionAsText() const;

private:
    [[nodiscard]] int headerWidthOf(int column) const;
    /// Of the rows in view and the header, in one line each.
    [[nodiscard]] std::vector<int> naturalWidths() const;
    void fitRows();

    ListModel* m_model;
    std::optional<int> m_mostRows;
    QTimer m_fitTimer;
    int m_stretchColumn;
    QString m_emptyText;
};

} // namespace ql
