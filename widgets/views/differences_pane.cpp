#include "widgets/views/differences_pane.h"

#include "engine/report/model_facts.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QSplitter>

namespace ql {
namespace {

std::string valueText(const Statement& statement) {
    return statement.value + (statement.isDefault ? " (default)" : "");
}

ListCell cellOf(const ListedDifference& row, const ShortLabels& labels, int column) {
    const Difference& difference = row.difference;
    const std::array texts{std::string(topicTitle(difference.topic)), labels[row.candidate], valueText(difference.own),
                           valueText(difference.reference), std::string(effectTitle(difference.effect))};
    const bool isEffect = std::cmp_equal(column, texts.size() - 1);
    return {.text = qs(texts.at(static_cast<size_t>(column))),
            .isAlert = isEffect && difference.effect == Difference::Effect::ChangesOutput};
}

} // namespace

DifferencesPane::DifferencesPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_list(new ListView("differences", ListView::kLastColumn)), m_detail(makeParagraph()) {
    m_detail->setObjectName("differenceDetail");
    m_detail->setAlignment(Qt::AlignTop);
    m_detail->setMargin(4);
    fillWith(this, makeSplitter("differencesSplit", Qt::Vertical, {m_list, m_detail}, {80, 20}), 4);
    connect(m_list, &ListView::rowSelected, this, &DifferencesPane::showDifference);
}

void DifferencesPane::refresh() {
    const Report& report = state().report();
    m_rows = std::make_shared<const std::vector<ListedDifference>>(differencesIn(report));
    const bool wasCompared = std::ranges::any_of(report.candidates, [](const ModelInfo& model) {
        return model.audit && std::ranges::any_of(model.audit->checks, [](const AuditCheck& check) {
                   return check.kind == AuditCheck::Kind::Settings || check.kind == AuditCheck::Kind::SpecialTokens;
               });
    });
    m_list->setEmptyText(wasCompared
                             ? tr("No difference from the reference was found in the settings or the tokenizer. "
                                  "Findings says what was tested.")
                             : tr("No settings or tokenizers have been compared."));
    m_list->rows().setRows(
        {{tr("Difference")}, {tr("Model")}, {tr("It has")}, {tr("The reference has")}, {tr("Effect")}}, m_rows->size(),
        [rows = m_rows, labels = ShortLabels(report)](size_t row, int column) {
            return cellOf(rows->at(row), labels, column);
        });
    m_detail->setVisible(!m_rows->empty());
    if (m_rows->empty())
        return;
    showDifference(m_current < m_rows->size() ? m_current : 0);
    m_list->showAsCurrent(m_current);
}

void DifferencesPane::forgetReport() {
    View::forgetReport();
    m_current = 0;
    m_detail->hide();
}

void DifferencesPane::showDifference(size_t row) {
    m_current = row;
    m_detail->setText(qs(describeDifference(m_rows->at(row).difference, "\n")));
}

} // namespace ql
