#include "widgets/views/models_view.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/summary.h"
#include "engine/report/summary_tables.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QTabWidget>

namespace ql {

ModelsView::ModelsView(ViewState& state, QWidget* parent)
    : View(state, parent), m_summary(new ListView("summary", -1)), m_formats(new ListView("formats", -1)),
      m_kinds(new ListView("kinds", -1)), m_adapted(new ListView("adapted", -1)), m_tabs(new QTabWidget),
      m_problems(new ListView("problems")),
      m_problemsPane(makeTitled(new ElidedLabel(tr("Problems and notes")), m_problems)),
      m_metadata(new ListView("metadata", -1)) {
    m_problems->horizontalHeader()->hide();
    m_problems->setTextElideMode(Qt::ElideRight);
    m_metadata->setEmptyText(tr("No metadata to show."));
    QLineEdit* filter = makeFilterBox("metadataFilter", tr("Filter metadata"));
    connect(filter, &QLineEdit::textChanged, &m_metadata->rows(), &ListModel::setFilter);
    m_tabs->setObjectName("modelTabs");
    m_tabs->setDocumentMode(true);
    m_tabs->addTab(m_formats, tr("Formats"));
    m_tabs->addTab(m_kinds, tr("By kind"));
    m_tabs->addTab(makeColumn({filter, m_metadata}), tr("Metadata"));
    m_tabs->addTab(m_adapted, tr("Adapter"));
    fillWith(this, makeColumn({m_summary, m_problemsPane, m_tabs}, 8), 6);
}

void ModelsView::refresh() {
    const Report& report = state().report();
    std::vector<Summary> summaries;
    TextTable formats;
    TextTable adapted;
    parallelFor(2, [&](size_t task) {
        if (task == 0) {
            summaries = summarizeAll(report);
        } else {
            formats = formatsTable(report);
            adapted = adapterTable(report);
        }
    });
    m_summary->rows().setTable(modelsTable(report, summaries));
    m_formats->rows().setTable(formats);
    m_kinds->rows().setTable(kindsTable(report, summaries));
    m_adapted->rows().setTable(adapted);
    m_tabs->setTabVisible(m_tabs->indexOf(m_adapted), m_adapted->rows().rowCount() > 0);
    listProblems();
    listMetadata();
    for (ListView* list : {m_summary, m_formats, m_kinds, m_adapted, m_metadata})
        list->fitColumns();
    m_summary->horizontalHeader()->setSectionResizeMode(
        m_summary->rows().columnCount() - 1, report.reference ? QHeaderView::Stretch : QHeaderView::Interactive);
    m_summary->fitHeightToRows(6);
}

void ModelsView::listProblems() {
    const Report& report = state().report();
    TextTable table{{{"Problem"}}, {}};
    for (const CandidateId candidate : report.candidateIds()) {
        for (const std::string& problem : problemsOf(report, candidate))
            table.rows.push_back({concat(report.candidates[candidate].label, ": ", problem)});
        if (const std::string leftOut = describeLeftOut(report, candidate); !leftOut.empty())
            table.rows.push_back({leftOut});
    }
    m_problems->rows().setTable(table);
    m_problems->fitHeightToRows(6);
    m_problemsPane->setVisible(!table.rows.empty());
}

void ModelsView::listMetadata() {
    const Report& report = state().report();
    std::vector<const ModelInfo*> models;
    if (report.reference)
        models.push_back(&*report.reference);
    for (const CandidateId candidate : state().shown())
        models.push_back(&report.candidates[candidate]);
    TextTable table{{{"Key"}}, {}};
    std::map<std::string_view, std::vector<std::string>> rows;
    for (const ModelInfo* model : models) {
        for (const auto& [key, value] : model->metadata) {
            std::vector<std::string>& row = rows.try_emplace(key, models.size() + 1).first->second;
            row.front() = key;
            row[table.headings.size()] = printable(std::string_view(value).substr(0, 1000));
        }
        table.headings.push_back({model->label});
    }
    for (auto& [key, row] : rows)
        table.rows.push_back(std::move(row));
    m_metadata->rows().setTable(table);
}

} // namespace ql
