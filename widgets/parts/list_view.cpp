#include "widgets/parts/list_view.h"

#include "engine/report/export/csv.h"
#include "widgets/qt_text.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

namespace ql {
namespace {

/// Keeps a number from running into the text of the next column.
class PaddingDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        if (!option->displayAlignment.testFlag(Qt::AlignRight) && index.column() > 0)
            option->text.prepend(QStringLiteral("  "));
    }
};

} // namespace

ListView::ListView(const QString& name, int stretchColumn, QWidget* parent)
    : QTableView(parent), m_model(new ListModel(this)), m_stretchColumn(stretchColumn) {
    setObjectName(name);
    QTableView::setModel(m_model);
    setItemDelegate(new PaddingDelegate(this));
    setSelectionBehavior(SelectRows);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setAlternatingRowColors(true);
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollMode(ScrollPerPixel);
    setMinimumSize(120, 50);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(0);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setResizeContentsPrecision(40);
    horizontalHeader()->setMaximumSectionSize(460);
    connect(m_model, &ListModel::modelReset, this, &ListView::fitColumns);
    connect(this, &QTableView::clicked, this, [this](const QModelIndex& index) { Q_EMIT rowClicked(rowOf(index)); });
    connect(this, &QTableView::activated, this, [this](const QModelIndex& index) { Q_EMIT rowOpened(rowOf(index)); });
}

void ListView::fitColumns() {
    QHeaderView& header = *horizontalHeader();
    for (int column = 0; column < header.count(); ++column) {
        header.setSectionResizeMode(column,
                                    column == m_stretchColumn ? QHeaderView::Stretch : QHeaderView::Interactive);
        if (column != m_stretchColumn && !isColumnHidden(column))
            header.resizeSection(column, std::max(sizeHintForColumn(column) + 8, header.sectionSizeHint(column)));
    }
    header.setMaximumSectionSize(m_stretchColumn < 0 ? 460 : -1);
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
    const int header = horizontalHeader()->isHidden() ? 0 : horizontalHeader()->sizeHint().height();
    setFixedHeight(header + std::min(m_model->rowCount(), mostRows) * verticalHeader()->defaultSectionSize() +
                   2 * frameWidth());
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
