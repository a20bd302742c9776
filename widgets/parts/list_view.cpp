#include "widgets/parts/list_view.h"

#include "engine/report/export/csv.h"
#include "widgets/qt_text.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QRegularExpression>
#include <QStyledItemDelegate>

namespace ql {
namespace {

/// Lets a name wrap, which has no spaces.
class WrappingDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        static const QRegularExpression wordEnd(R"((?<=[._/|,\\])(?=[^\s\d])|(?<=[^\s._/|,\\-]{20})(?=\S))");
        constexpr QChar kZeroWidthSpace(0x200B);
        QStyledItemDelegate::initStyleOption(option, index);
        if (!option->displayAlignment.testFlag(Qt::AlignRight))
            option->text.replace(wordEnd, kZeroWidthSpace);
    }
};

bool isNumeric(const ListModel& model, int column) {
    return (model.headerData(column, Qt::Horizontal, Qt::TextAlignmentRole).toInt() & Qt::AlignRight) != 0;
}

/// Takes `excess` from the widest of `widths` that may shrink, as far as `least` allows.
void narrow(std::vector<int>& widths, const std::vector<int>& least, int excess) {
    constexpr int kStep = 4;
    while (excess > 0) {
        std::optional<size_t> widest;
        for (size_t column = 0; column < widths.size(); ++column) {
            if (widths[column] > least[column] && (!widest || widths[column] > widths[*widest]))
                widest = column;
        }
        if (!widest)
            return;
        const int taken = std::min({kStep, excess, widths[*widest] - least[*widest]});
        widths[*widest] -= taken;
        excess -= taken;
    }
}

} // namespace

ListView::ListView(const QString& name, int stretchColumn, QWidget* parent)
    : QTableView(parent), m_model(new ListModel(this)), m_stretchColumn(stretchColumn) {
    setObjectName(name);
    QTableView::setModel(m_model);
    setItemDelegate(new WrappingDelegate(this));
    setSelectionBehavior(SelectRows);
    setShowGrid(false);

    setTabKeyNavigation(false);
    setAlternatingRowColors(true);

    setHorizontalScrollMode(ScrollPerPixel);
    setMinimumSize(120, 50);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(0);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setMinimumSectionSize(0);
    m_fitTimer.setSingleShot(true);
    connect(&m_fitTimer, &QTimer::timeout, this, &ListView::fitColumns);
    connect(m_model, &ListModel::modelReset, &m_fitTimer, qOverload<>(&QTimer::start));
    connect(m_model, &ListModel::layoutChanged, &m_fitTimer, qOverload<>(&QTimer::start));
    connect(this, &QTableView::clicked, this, [this](const QModelIndex& index) { Q_EMIT rowClicked(rowOf(index)); });
    connect(this, &QTableView::activated, this, [this](const QModelIndex& index) { Q_EMIT rowOpened(rowOf(index)); });
}

// The header's own hint leaves room for a sort arrow in every column.
int ListView::headerWidthOf(int column) const {
    const QHeaderView& header = *horizontalHeader();
    if (header.isHidden() || isColumnHidden(column))
        return 0;
    const bool isSorted = header.isSortIndicatorShown() && header.sortIndicatorSection() == column;
    const int margins = 2 * (style()->pixelMetric(QStyle::PM_HeaderMargin) + 1);
    return isSorted ? header.sectionSizeHint(column)
                    : header.fontMetrics().horizontalAdvance(
                          m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()) +
                          margins;
}

std::vector<int> ListView::naturalWidths() const {
    constexpr int kRowsMeasured = 60;
    constexpr int kWidest = 2000;
    const int first = std::max(0, rowAt(0));
    const int end = std::min(m_model->rowCount(), first + kRowsMeasured);
    const int margins = 2 * (style()->pixelMetric(QStyle::PM_FocusFrameHMargin, nullptr, this) + 2);
    std::vector<int> widths(static_cast<size_t>(m_model->columnCount()));
    for (int column = 0; int& width : widths) {
        width = headerWidthOf(column);
        for (int row = first; row < end && !isColumnHidden(column); ++row) {
            const QModelIndex index = m_model->index(row, column);
            const int icon = index.data(Qt::DecorationRole).isValid() ? fontMetrics().height() + margins : 0;
            width = std::max(width, fontMetrics().horizontalAdvance(index.data().toString()) + icon + margins);
        }
        width = std::min(width, kWidest);
        ++column;
    }
    return widths;
}

void ListView::fitColumns() {
    m_fitTimer.stop();
    if (!isVisible())
        return;
    QHeaderView& header = *horizontalHeader();
    std::vector<int> widths = naturalWidths();
    std::vector<int> least = widths;
    const int leastOfText = 14 * fontMetrics().averageCharWidth();
    for (int column = 0; int& width : least) {
        if (!isNumeric(*m_model, column))
            width = std::min(width, std::max(leastOfText, headerWidthOf(column)));
        ++column;
    }
    const int spare = viewport()->width() - std::ranges::fold_left(widths, 0, std::plus());
    // A table that has to scroll anyway is easier to read without wrapping.
    if (std::ranges::fold_left(least, 0, std::plus()) <= viewport()->width())
        narrow(widths, least, -spare);
    // Spare room would only take a number away from its neighbours.
    const int stretched = std::min(m_stretchColumn, m_model->columnCount() - 1);
    if (spare > 0 && stretched >= 0 && !isNumeric(*m_model, stretched))
        widths[static_cast<size_t>(stretched)] += spare;
    for (int column = 0; const int width : widths) {
        if (!isColumnHidden(column))
            header.resizeSection(column, width);
        ++column;
    }
    fitRows();
}

/// Only those in view, as there may be a million.
void ListView::fitRows() {
    const int lineHeight = verticalHeader()->defaultSectionSize();
    const int first = m_mostRows ? 0 : std::max(0, rowAt(0));
    const int end = std::min(m_model->rowCount(), first + m_mostRows.value_or(viewport()->height() / lineHeight + 1));
    for (int row = first; row < end; ++row) {
        const int wanted = sizeHintForRow(row);
        setRowHeight(row, wanted > lineHeight ? wanted + 4 : lineHeight);
    }
    if (!m_mostRows)
        return;
    constexpr int kSpareLines = 3;
    int height = end == 0 ? kSpareLines * lineHeight : 0; // room for the text that says why it is empty
    for (int row = 0; row < end; ++row)
        height += rowHeight(row);
    // Many rows that wrap scroll, or they would run into what lies below.
    height = std::min(height, (*m_mostRows + kSpareLines) * lineHeight);
    setFixedHeight(height + (horizontalHeader()->isHidden() ? 0 : horizontalHeader()->sizeHint().height()) +
                   2 * frameWidth());
}

void ListView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    m_fitTimer.start();
}

void ListView::showEvent(QShowEvent* event) {
    QTableView::showEvent(event);
    m_fitTimer.start();
}

void ListView::scrollContentsBy(int dx, int dy) {
    QTableView::scrollContentsBy(dx, dy);
    if (dy != 0)
        m_fitTimer.start();
}

void ListView::enableSorting() {
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    horizontalHeader()->setSortIndicatorClearable(true);
    setSortingEnabled(true);
}

void ListView::setEmptyText(const QString& text) {
    m_emptyText = text;
    viewport()->update();
}

void ListView::showAsCurrent(std::optional<size_t> row) {
    if (currentIndex().isValid() && rowOf(currentIndex()) == row)
        return;
    const QSignalBlocker quiet(this);
    setCurrentIndex(row ? m_model->indexOfRow(*row, std::max(0, columnAt(0))) : QModelIndex());
}

std::vector<size_t> ListView::selectedRows() const {
    std::vector<int> places;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int place = range.top(); place <= range.bottom(); ++place)
            places.push_back(place);
    }
    std::ranges::sort(places);
    places.erase(std::ranges::unique(places).begin(), places.end());
    std::vector<size_t> rows(places.size());
    std::ranges::transform(places, rows.begin(),
                           [this](int place) { return m_model->order()[static_cast<size_t>(place)]; });
    return rows;
}

void ListView::fitHeightToRows(int mostRows) {
    m_mostRows = mostRows;
    m_fitTimer.start();
}

void ListView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    if (current.isValid())
        Q_EMIT rowSelected(rowOf(current));
}

QString ListView::selectionAsText() const {
    CsvWriter text('\t');
    for (const size_t row : selectedRows()) {
        const QModelIndex first = m_model->indexOfRow(row);
        for (int column = 0; column < m_model->columnCount(); ++column)
            text.text(first.siblingAtColumn(column).data().toString().toStdString());
        text.endRow();
    }
    return qs(text.take());
}

void ListView::keyPressEvent(QKeyEvent* event) {
    if (event == QKeySequence::Copy)
        QGuiApplication::clipboard()->setText(selectionAsText());
    else
        QTableView::keyPressEvent(event);
}

void ListView::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (m_model->rowCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect().adjusted(10, 0, -10, 0), Qt::AlignCenter | Qt::TextWordWrap, m_emptyText);
}

} // namespace ql
