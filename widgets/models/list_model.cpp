#include "widgets/models/list_model.h"

#include "engine/core/sorting.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/summary_tables.h"
#include "widgets/models/background.h"
#include "widgets/plots/colors.h"
#include "widgets/plots/severity_icon.h"
#include "widgets/qt_text.h"

#include <cmath>

namespace ql {
namespace {

QVariant colorOf(const ListCell& cell) {
    const std::optional<Ink> ink = cell.isAlert ? Ink::Worse : cell.ink;
    return ink ? PlotTheme::current().ink(*ink) : QVariant();
}

QVariant iconOf(const ListCell& cell) {
    return cell.severity ? severityIcon(*cell.severity) : QVariant();
}

QVariant alignmentOf(const ListColumn& column) {
    return (Qt::AlignVCenter | (column.isNumeric ? Qt::AlignRight : Qt::AlignLeft)).toInt();
}

} // namespace

void ListModel::setRows(QList<ListColumn> columns, size_t count, CellOf cellOf, Shortcuts shortcuts) {
    m_wanted = {std::move(columns), count, std::move(cellOf), std::move(shortcuts)};
    arrange();
}

void ListModel::setTable(const TextTable& table) {
    QList<ListColumn> columns;
    for (const TextTable::Heading& heading : table.headings)
        columns.append({qs(heading.title), heading.isNumeric});
    setRows(columns, table.rows.size(), [rows = table.rows](size_t row, int column) {
        return ListCell{qs(rows[row][static_cast<size_t>(column)])};
    });
}

void ListModel::setFilter(const QString& words) {
    m_arrangement.filter = filterWords(words);
    arrange();
}

void ListModel::sort(int column, Qt::SortOrder order) {
    m_arrangement.sortColumn = column;
    m_arrangement.sortOrder = order;
    arrange();
}

bool ListModel::Arrangement::passesFilter(const Source& source, size_t row) const {
    if (source.shortcuts.isListed && !source.shortcuts.isListed(row))
        return false;
    return std::ranges::all_of(filter, [&](const std::string& word) {
        if (source.shortcuts.holds)
            return source.shortcuts.holds(row, word);
        for (int column = 0; column < source.columns.size(); ++column) {
            if (!source.columns[column].isNumeric &&
                containsInAnyCase(source.cellOf(row, column).text.toStdString(), word))
                return true;
        }
        return false;
    });
}

void ListModel::Arrangement::sortRows(const Source& source, std::vector<size_t>& rows) const {
    // Numbers come first. They are sorted by value, not through their cells, which is several times faster.
    const double sign = sortOrder == Qt::AscendingOrder ? 1 : -1;
    std::vector<std::pair<double, size_t>> numbers(rows.size());
    std::vector<std::unique_ptr<std::string>> texts(source.count);
    parallelRuns(rows.size(), [&](size_t i) {
        std::optional<double> number =
            source.shortcuts.numberOf ? source.shortcuts.numberOf(rows[i], sortColumn) : std::nullopt;
        if (!number) {
            const ListCell cell = source.cellOf(rows[i], sortColumn);
            number = cell.number;
            texts[rows[i]] = number ? nullptr : std::make_unique<std::string>(cell.text.toStdString());
        }
        numbers[i] = {sign * (std::isnan(number.value_or(0)) ? -HUGE_VAL : number.value_or(0)), rows[i]};
    });
    std::erase_if(numbers, [&](const auto& number) { return texts[number.second] != nullptr; });
    std::sort(numbers.begin(), numbers.end());
    std::erase_if(rows, [&](size_t row) { return texts[row] == nullptr; });
    sortLarge(
        rows,
        [&](const std::string& a, const std::string& b) {
            return a.empty() != b.empty() ? b.empty() : sign > 0 ? naturalLess(a, b) : naturalLess(b, a);
        },
        [&](size_t row) -> const std::string& { return *texts[row]; });
    rows.insert(rows.begin(), numbers.size(), 0);
    std::ranges::transform(numbers, rows.begin(), &std::pair<double, size_t>::second);
}

std::vector<size_t> ListModel::Arrangement::orderOf(const Source& source) const {
    std::vector<size_t> order = indicesWhere(source.count, [&](size_t row) { return passesFilter(source, row); });
    if (sortColumn >= 0 && sortColumn < source.columns.size())
        sortRows(source, order);
    return order;
}

void ListModel::arrange() {
    constexpr size_t kMostRowsAtOnce = 2000;
    if (m_background != nullptr && m_wanted.count > kMostRowsAtOnce) {
        m_background->run([source = m_wanted, arrangement = m_arrangement] { return arrangement.orderOf(source); },
                          [this, source = m_wanted](std::vector<size_t> order) { show(source, std::move(order)); });
        return;
    }
    if (m_background != nullptr)
        m_background->drop();
    show(m_wanted, m_arrangement.orderOf(m_wanted));
}

void ListModel::show(Source source, std::vector<size_t> order) {

    if (source.columns != m_source.columns || order.size() != m_order.size()) {
        beginResetModel();
        m_source = std::move(source);
        m_order = std::move(order);
        endResetModel();
        return;
    }
    Q_EMIT layoutAboutToBeChanged();
    m_source = std::move(source);
    m_order.swap(order);
    std::vector<int> placeOfRow(m_source.count, -1);
    for (int place = 0; const size_t row : m_order)
        placeOfRow[row] = place++;
    for (const QModelIndex& old : persistentIndexList()) {
        const size_t row = order[static_cast<size_t>(old.row())];
        changePersistentIndex(old, row < placeOfRow.size() ? index(placeOfRow[row], old.column()) : QModelIndex());
    }
    Q_EMIT layoutChanged();
}

QModelIndex ListModel::indexOfRow(size_t row, int column) const {
    return index(static_cast<int>(std::ranges::find(m_order, row) - m_order.begin()), column);
}

int ListModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_order.size());
}
int ListModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_source.columns.size());
}

QVariant ListModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const auto cell = [&] { return m_source.cellOf(m_order[static_cast<size_t>(index.row())], index.column()); };
    switch (role) {
    case Qt::DisplayRole: return cell().text;
    case Qt::ToolTipRole:
        return plainToolTip(cell().toolTip.isEmpty() && !m_source.columns[index.column()].isNumeric ? cell().text
                                                                                                    : cell().toolTip);
    case Qt::ForegroundRole: return colorOf(cell());
    case Qt::DecorationRole: return iconOf(cell());
    case Qt::TextAlignmentRole: return alignmentOf(m_source.columns[index.column()]);
    default: return {};
    }
}

QVariant ListModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= m_source.columns.size())
        return {};
    const ListColumn& column = m_source.columns[section];
    switch (role) {
    case Qt::DisplayRole: return column.title;
    case Qt::ToolTipRole: return plainToolTip(column.toolTip);
    case Qt::TextAlignmentRole: return alignmentOf(column);
    default: return {};
    }
}

} // namespace ql
