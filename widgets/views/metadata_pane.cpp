#include "widgets/views/metadata_pane.h"

#include "engine/core/text.h"
#include "engine/run/full_metadata.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QCheckBox>
#include <QFontDatabase>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSplitter>

namespace ql {
namespace {

bool isTooLongForACell(std::string_view value) {
    constexpr size_t kLongest = 160;
    return value.size() > kLongest || value.contains('\n');
}

} // namespace

MetadataPane::MetadataPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_onlyDifferences(new QCheckBox(tr("Only differences"))),
      m_list(new ListView("metadata", ListView::kLastColumn)), m_reader(new QPlainTextEdit) {
    QLineEdit* filter = makeFilterBox("metadataFilter", tr("Search keys and values"));
    m_onlyDifferences->setObjectName("onlyDifferences");
    m_list->setEmptyText(tr("No metadata to show."));
    m_list->rows().arrangeIn(*new Background(state, this));
    m_reader->setObjectName("metadataReader");
    m_reader->setReadOnly(true);
    m_reader->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_reader->hide();
    fillWith(this,
             makeColumn({makeRow({filter, m_onlyDifferences}),
                         makeSplitter("metadataSplit", Qt::Vertical, {m_list, m_reader}, {55, 45})}),
             4);

    connect(filter, &QLineEdit::textChanged, &m_list->rows(), &ListModel::setFilter);
    connect(m_onlyDifferences, &QCheckBox::toggled, this, &MetadataPane::listKeys);
    connect(m_list, &ListView::rowSelected, this, &MetadataPane::readInFull);
}

void MetadataPane::refresh() {
    const Report& report = state().report();
    std::vector<ModelId> wanted(report.reference ? 1 : 0, ModelId{0});
    for (const CandidateId candidate : state().shown())
        wanted.push_back(report.modelIdOf(candidate));
    if (std::exchange(m_wanted, wanted) == wanted)
        return;
    std::vector<ModelPtr> atHand;
    std::ranges::transform(wanted, std::back_inserter(atHand),
                           [this](ModelId model) { return state().backend().modelOf(model); });

    const auto read = [wanted, atHand](const Scene& scene) {
        std::vector<std::pair<std::string, Metadata>> models;
        for (size_t i = 0; i < wanted.size(); ++i) {
            const std::optional<CandidateId> candidate = scene.report->candidateOf(wanted[i]);
            const ModelInfo& info = candidate ? scene.report->candidates[*candidate] : scene.report->reference.value();
            // The slots above have the names, which can be longer than a column is wide.
            const std::string title =
                candidate ? slotLetter(i - (wanted.size() - scene.shown.size())).toStdString() : "Reference";
            models.emplace_back(wanted.size() > 1 ? title : "Value",
                                atHand[i] ? fullMetadataOf(atHand[i]->checkpoint()) : info.metadata);
        }
        return models;
    };
    compute(read, [this](std::vector<std::pair<std::string, Metadata>> models) {
        m_models = std::move(models);
        listKeys();
    });
}

void MetadataPane::forgetReport() {
    View::forgetReport();
    m_wanted.clear();
    m_models.clear();
    m_reader->hide();
}

void MetadataPane::listKeys() {
    const bool hasSeveral = m_models.size() > 1;
    m_onlyDifferences->setVisible(hasSeveral);
    m_reader->hide();
    m_table = std::make_shared<TextTable>(metadataTable(m_models, hasSeveral && m_onlyDifferences->isChecked()));
    QList<ListColumn> columns;
    for (const TextTable::Heading& heading : m_table->headings)
        columns.append({qs(heading.title)});

    const auto cellOf = [table = m_table](size_t row, int column) {
        const std::string& value = table->rows[row][static_cast<size_t>(column)];
        return isTooLongForACell(value)
                   ? ListCell{.text = tr("%L1 bytes: select the row to read them").arg(value.size()),
                              .ink = Ink::Neutral}
                   : ListCell{.text = plotText(value)};
    };
    const auto holds = [table = m_table](size_t row, std::string_view word) {
        return std::ranges::any_of(table->rows[row],
                                   [&](const std::string& text) { return containsInAnyCase(text, word); });
    };
    m_list->rows().clearRows();
    m_list->rows().setRows(columns, m_table->rows.size(), cellOf, {.holds = holds});
}

void MetadataPane::readInFull(size_t row) {
    constexpr size_t kMostShown = 200'000;
    const std::vector<std::string>& cells = m_table->rows[row];
    // Models that agree share one copy.
    std::vector<std::pair<std::string_view, std::vector<std::string>>> titlesOfValue;
    for (size_t column = 1; column < cells.size(); ++column) {
        auto same = std::ranges::find(titlesOfValue, cells[column], [](const auto& item) { return item.first; });
        if (same == titlesOfValue.end() && !cells[column].empty())
            same = titlesOfValue.insert(same, {cells[column], {}});
        if (same != titlesOfValue.end())
            same->second.push_back(m_table->headings[column].title);
    }
    QStringList texts;
    for (const auto& [value, titles] : titlesOfValue) {
        const std::string heading = cells.size() > 2 ? concat("— ", join(titles, ", "), " —\n") : "";
        const std::string_view shown = value.substr(0, kMostShown);
        texts << qs(concat(heading, cells.front().contains("chat_template") ? readableTemplate(shown) : shown));
    }
    m_reader->setPlainText(texts.join(QStringLiteral("\n\n")));
    m_reader->setVisible(std::ranges::any_of(cells, isTooLongForACell));
}

} // namespace ql
