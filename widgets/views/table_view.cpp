#include "widgets/views/table_view.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/export/tables.h"
#include "engine/report/model_facts.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QLineEdit>
#include <QMenu>
#include <QSettings>
#include <QToolButton>

namespace ql {
namespace {

constexpr auto kColumnsKey = "table/columns";

QStringList defaultColumns() {
    return {"format_id", "parameter", "snr_db",         "max_abs_error",
            "status",    "shape",     "storage_format", "bits_per_weight"};
}

bool isNumeric(const Column& column) {
    return column.metric != nullptr || column.id == "elements" || column.id == "block";
}

ListCell listCellOf(const Report& report, const ShortLabels& labels, TableRow row, const Column& column) {
    const Entry& entry = report.tensors[row.tensor]->candidates[row.candidate];
    const Cell cell = column.id == "format_id" ? labels[row.candidate] : column.cell(report, row);
    ListCell shown{.toolTip = qs(entry.message()), .isAlert = isFailure(entry.status)};
    if (const auto* text = std::get_if<std::string>(&cell))
        shown.text = qs(*text);
    else if (const auto* flag = std::get_if<bool>(&cell))
        shown.text = *flag ? "True" : "False";
    else if (const auto* integer = std::get_if<int64_t>(&cell))
        shown.number = static_cast<double>(*integer);
    else if (const auto* number = std::get_if<double>(&cell))
        shown.number = *number;
    if (shown.number)
        shown.text = qs(column.metric != nullptr ? column.metric->text(*shown.number) : fixedNumber(*shown.number, 0));
    return shown;
}

/// The files of one tensor stand together.
std::vector<TableRow> rowsByTensor(const Report& report) {
    std::vector<TableRow> rows;
    for (const TensorId tensor : report.tensorIds()) {
        for (const CandidateId candidate : report.candidateIds()) {
            if (report.entryOf(tensor, candidate).status != Status::Absent)
                rows.push_back({tensor, candidate});
        }
    }
    return rows;
}

ListModel::Shortcuts shortcutsOf(const ReportPtr& report, const std::shared_ptr<const std::vector<TableRow>>& rows) {
    const auto holds = [report, rows](size_t index, std::string_view word) {
        const TableRow row = (*rows)[index];
        const TensorRecord& record = *report->tensors[row.tensor];
        const Entry& entry = report->entryOf(row.tensor, row.candidate);
        return std::ranges::any_of(
            std::array<std::string_view, 5>{
                record.name, report->candidates[row.candidate].label, statusName(entry.status),
                entry.storage ? entry.storage->format : std::string_view(), textOf(entry.steps)},
            [&](std::string_view text) { return containsInAnyCase(text, word); });
    };
    const auto numberOf = [report, rows](size_t index, int place) -> std::optional<double> {
        const TableRow row = (*rows)[index];
        const Column& column = allColumns()[static_cast<size_t>(place)];
        if (column.id == "parameter") // tensors are in that order already
            return static_cast<double>(row.tensor);
        return column.metric != nullptr ? column.metric->of(report->entryOf(row.tensor, row.candidate)) : std::nullopt;
    };
    return {holds, numberOf};
}

} // namespace

class TableView::List : public ListView {
public:
    explicit List(const TableView& table) : ListView("table", kNoColumn), m_table(table) {}

    [[nodiscard]] QString selectionAsText() const override { return qs(m_table.textOf(selectedRows(), '\t')()); }

private:
    const TableView& m_table;
};

TableView::TableView(ViewState& state, QWidget* parent)
    : View(state, parent), m_list(new List(*this)), m_count(new ElidedLabel),
      m_chosen(QSettings().value(kColumnsKey, defaultColumns()).toStringList()), m_copying(state, this) {
    m_list->rows().arrangeIn(*new Background(state, this));
    m_list->enableSorting();
    m_list->setEmptyText(tr("No row matches the filter."));
    QLineEdit* filter = makeFilterBox("tableFilter", tr("Filter by name, model, format or status"));
    QToolButton* columns = makeMenuButton("columns", tr("Columns"), makeColumnMenu());
    QToolButton* copy =
        makeButton("copy", tr("Copy"), tr("Copy the rows and columns shown. Ctrl+C copies the selected rows."));
    QToolButton* save = makeButton("tableExport", tr("Export CSV…"), tr("Save the rows and columns shown"));
    fillWith(this, makeColumn({makeRow({filter, m_count->faint(), columns, copy, save}), m_list}), 6);

    const auto showCount = [this] { m_count->setText(qs(counted(m_list->rows().order().size(), "row"))); };
    connect(filter, &QLineEdit::textChanged, &m_list->rows(), &ListModel::setFilter);
    connect(&m_list->rows(), &ListModel::modelReset, this, showCount);
    connect(&m_list->rows(), &ListModel::modelReset, this, &TableView::applyColumnChoice);
    connect(m_list, &ListView::rowSelected, this, [this](size_t row) { this->state().select((*m_rows)[row].tensor); });
    connect(m_list, &ListView::rowOpened, this, [this](size_t row) { this->state().open((*m_rows)[row].tensor); });
    connect(copy, &QToolButton::clicked, this, [this] {
        m_copying.run([text = textOf(m_list->rows().order(), '\t')] { return qs(text()); },
                      [](const QString& text) { QGuiApplication::clipboard()->setText(text); });
    });
    connect(save, &QToolButton::clicked, this, [this] {
        pickOutputFile(this, tr("Export the table as shown"), "table.csv", [this](const std::filesystem::path& path) {
            this->state().backend().save({{path, textOf(m_list->rows().order(), ',')}});
        });
    });
}

QMenu* TableView::makeColumnMenu() {
    auto* menu = new QMenu;
    menu->setToolTipsVisible(true);
    const auto choose = [this](const QStringList& chosen) {
        m_chosen = chosen;
        QSettings().setValue(kColumnsKey, chosen);
        applyColumnChoice();
    };
    QStringList all;
    for (const Column& column : allColumns())
        all << qs(column.id);
    menu->addAction(tr("&All columns"), this, [choose, all] { choose(all); });
    menu->addAction(tr("&Usual columns"), this, [choose] { choose(defaultColumns()); });
    menu->addSeparator();
    for (const Column& column : allColumns()) {
        const QString id = qs(column.id);
        QAction* action = menu->addAction(qs(column.title), this, [this, choose, id] {
            QStringList chosen = m_chosen;
            choose(chosen.removeAll(id) > 0 ? chosen : chosen << id);
        });
        action->setCheckable(true);
        action->setToolTip(plainToolTip(qs(column.definition)));
        connect(menu, &QMenu::aboutToShow, action, [this, action, id] { action->setChecked(m_chosen.contains(id)); });
    }
    return menu;
}

void TableView::applyColumnChoice() {
    for (int place = 0; const Column& column : allColumns())
        m_list->setColumnHidden(place++, !m_chosen.contains(qs(column.id)));
    m_list->fitColumns();
}

std::function<std::string()> TableView::textOf(const std::vector<size_t>& rows, char separator) const {
    std::vector<TableRow> shownRows(rows.size());
    std::ranges::transform(rows, shownRows.begin(), [this](size_t row) { return (*m_rows)[row]; });
    const std::vector<size_t> columns = indicesWhere(
        allColumns().size(), [this](size_t index) { return m_chosen.contains(qs(allColumns()[index].id)); });
    return [report = m_report, shownRows, columns, separator] {
        return tensorCsv(*report, shownRows, columns, separator);
    };
}

void TableView::refresh() {
    const auto listRows = [](const Scene& scene) {
        return std::pair(scene.report, std::make_shared<const std::vector<TableRow>>(rowsByTensor(*scene.report)));
    };
    compute(listRows, [this](const auto& listed) { present(listed.first, listed.second); });
}

void TableView::present(const ReportPtr& report, std::shared_ptr<const std::vector<TableRow>> rows) {
    m_report = report;
    m_rows = std::move(rows);
    QList<ListColumn> headings;
    for (const Column& column : allColumns()) {
        headings.append({qs(column.metric != nullptr ? column.metric->title : column.title), isNumeric(column),
                         qs(concat(column.definition, " In CSV: ", column.id))});
    }
    m_list->rows().setRows(
        headings, m_rows->size(),
        [report, labels = ShortLabels(*report), all = m_rows](size_t row, int column) {
            return listCellOf(*report, labels, (*all)[row], allColumns()[static_cast<size_t>(column)]);
        },
        shortcutsOf(m_report, m_rows));
    showSelection();
}

void TableView::forgetReport() {
    View::forgetReport();
    m_report = state().sharedReport();
    m_rows = std::make_shared<std::vector<TableRow>>();
}

void TableView::showSelection() {
    const QModelIndex current = m_list->currentIndex();
    if (!current.isValid() ||
        (*m_rows)[m_list->rows().order()[static_cast<size_t>(current.row())]].tensor != state().selection())
        m_list->showAsCurrent(std::ranges::find(*m_rows, state().selection(), &TableRow::tensor) - m_rows->begin());
}

} // namespace ql
