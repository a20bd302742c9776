#pragma once

#include "engine/figures/figure.h"

#include <QAbstractTableModel>

#include <functional>
#include <optional>

namespace ql {

class Background;
struct TextTable;

struct ListColumn {
    QString title;
    bool isNumeric = false;
    QString toolTip;

    bool operator==(const ListColumn&) const = default;
};

struct ListCell {
    QString text;
    /// What it sorts by, if not by its text.
    std::optional<double> number;
    QString toolTip;
    bool isAlert = false;
    /// Its colour, where that means something else than an alert.
    std::optional<Ink> ink;
    /// It gets that icon.
    std::optional<Severity> severity;
};

/// Any flat table. It stores no cells, and sorts and filters an array of row numbers, which is many times faster than a
/// proxy model.
class ListModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// Must own what it reads: it is called until the next setRows().
    using CellOf = std::function<ListCell(size_t row, int column)>;

    /// For a long list whose cells are costly to spell out. Like CellOf, they are called from several threads.
    struct Shortcuts {
        /// `word` is in lower case.
        std::function<bool(size_t row, std::string_view word)> holds;
        /// What a cell sorts by; nothing to sort it as any other.
        std::function<std::optional<double>(size_t row, int column)> numberOf;
        /// Rows that fail this are left out, whatever the filter.
        std::function<bool(size_t row)> isListed;
    };

    using QAbstractTableModel::QAbstractTableModel;

    /// For a list that can be long: it is then sorted and filtered there, and shows its earlier rows until that is
    /// done.
    void arrangeIn(Background& background) { m_background = &background; }
    /// If as many rows stay in view as before, so do the selection and the scroll position.
    void setRows(QList<ListColumn> columns, size_t count, CellOf cellOf, Shortcuts shortcuts = {});
    void setTable(const TextTable& table);
    /// Keeps the columns, and lets go of what the rows were read from.
    void clearRows() { setRows(m_source.columns, 0, {}); }
    /// Keeps the rows that hold every word of `words` in some column of text.
    void setFilter(const QString& words);

    /// The source's rows, as they are shown.
    [[nodiscard]] const std::vector<size_t>& order() const { return m_order; }
    /// Invalid if the row is filtered out.
    [[nodiscard]] QModelIndex indexOfRow(size_t row, int column = 0) const;

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// Column -1 restores the source's order. Cells without a value come last either way.
    void sort(int column, Qt::SortOrder order) override;

private:
    struct Source {
        QList<ListColumn> columns;
        size_t count = 0;
        CellOf cellOf;
        Shortcuts shortcuts;
    };

    /// Which rows are shown, and in what order.
    struct Arrangement {
        std::vector<std::string> filter; ///< in lower case
        int sortColumn = -1;
        Qt::SortOrder sortOrder = Qt::AscendingOrder;

        [[nodiscard]] std::vector<size_t> orderOf(const Source& source) const;
        [[nodiscard]] bool passesFilter(const Source& source, size_t row) const;
        void sortRows(const Source& source, std::vector<size_t>& rows) const;
    };

    void arrange();
    void show(Source source, std::vector<size_t> order);

    Source m_source;
    std::vector<size_t> m_order;
    Source m_wanted; ///< the same as m_source, unless it is still being arranged
    Arrangement m_arrangement;
    Background* m_background = nullptr;
};

} // namespace ql
