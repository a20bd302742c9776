#include "widgets/views/findings_view.h"

#include "engine/core/text.h"
#include "engine/report/coverage.h"
#include "engine/report/finding_text.h"
#include "engine/report/model_facts.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/qt_text.h"

#include <QToolButton>

namespace ql {
namespace {

ListCell cellOf(const Report& report, const ShortLabels& labels, const Finding& finding, int column) {
    const std::array texts{std::string(findingTitle(finding.code)),
                           finding.candidate ? labels[*finding.candidate] : report.modelOf(finding).label,
                           finding.tensors.empty() ? "" : std::to_string(finding.tensors.size()), finding.seen};
    return {.text = qs(texts.at(static_cast<size_t>(column))),
            .toolTip = qs(finding.message()),
            .isAlert = finding.severity == Severity::Error && column == 0,
            .severity = column == 0 ? std::optional(finding.severity) : std::nullopt};
}

} // namespace

FindingsView::FindingsView(ViewState& state, QWidget* parent)
    : View(state, parent), m_summary((new ElidedLabel)->bold()),
      m_list(new ListView("findings", ListView::kLastColumn)), m_title((new ElidedLabel)->bold()),
      m_message(makeParagraph()), m_open(makeButton("openFinding", {})), m_tensors(new ListView("findingTensors")),
      m_coverage(makeParagraph()) {
    m_summary->setObjectName("findingCount");
    m_message->setObjectName("findingMessage");
    m_coverage->setForegroundRole(QPalette::PlaceholderText);

    m_open->setAutoRaise(false);
    m_detail = makeColumn({makeRow({m_title, nullptr, m_open}), m_message, m_tensors}, 8);
    m_list->fitHeightToRows(7);
    fillWith(this, makeColumn({m_summary, m_coverage, m_list, makeColumn({m_detail})}, 8), 6);

    connect(m_list, &ListView::rowSelected, this, &FindingsView::showFinding);
    connect(m_list, &ListView::rowOpened, this, [this] { openTensor(0); });
    connect(m_open, &QToolButton::clicked, this, [this] { openTensor(0); });
    for (const auto signal : {&ListView::rowClicked, &ListView::rowOpened})
        connect(m_tensors, signal, this, &FindingsView::openTensor);
}

void FindingsView::refresh() {
    listFindings();
    struct Coverage {
        std::string count;
        std::vector<std::string> tested;
        std::vector<std::string> gaps;
    };
    compute(
        [](const Scene& scene) {
            return Coverage{countFindings(*scene.report), describeTested(*scene.report),
                            describeUntested(*scene.report)};
        },
        [this](const Coverage& coverage) {
            const auto& [count, tested, gaps] = coverage;
            QStringList lines;
            if (!tested.empty())
                lines << tr("Tested: %1.").arg(qs(join(tested, "; ")));
            if (!gaps.empty())
                lines << tr("Not tested: %1.").arg(qs(join(gaps, "; ")));
            m_summary->setText(qs(count));
            m_coverage->setText(lines.join(u'\n'));
            m_coverage->setVisible(!lines.isEmpty());
            m_list->setEmptyText(gaps.empty() ? tr("Nothing wrong was found.")
                                              : tr("Nothing wrong was found in what was tested."));
        });
}

void FindingsView::listFindings() {
    m_report = state().sharedReport();
    const std::vector<Finding>& findings = m_report->findings;
    m_list->rows().setRows({{tr("Finding")}, {tr("Model")}, {tr("Tensors"), true}, {tr("What was seen")}},
                           findings.size(),
                           [report = m_report, labels = ShortLabels(*m_report)](size_t row, int column) {
                               return cellOf(*report, labels, report->findings[row], column);
                           });
    m_detail->setVisible(!findings.empty());
    if (findings.empty())
        return;
    showFinding(m_current < findings.size() ? m_current : 0);
    m_list->showAsCurrent(m_current);
}

void FindingsView::forgetReport() {
    View::forgetReport();
    m_summary->clear();
    m_list->setEmptyText({});
    m_report.reset();
    m_current = 0;
    m_detail->hide();
}

void FindingsView::showFinding(size_t row) {
    m_current = row;
    const Finding& finding = m_report->findings.at(row);
    m_title->setText(qs(headingOf(*m_report, finding)));
    m_message->setText(qs(finding.message()));
    m_open->setText(finding.weight ? tr("Show the weight") : tr("Show the tensor"));
    m_open->setVisible(!finding.tensors.empty());
    m_tensors->setEmptyText(tr("It concerns no single tensor."));
    const std::vector<CandidateId> candidates =
        finding.candidate ? std::vector{*finding.candidate} : std::vector<CandidateId>();
    const Metric& shown = finding.code == FindingCode::LoraNotApplied ? ql::metric("delta_retained")
                          : m_report->reference                       ? defaultMetric()
                                                                      : ql::metric("bits_per_weight");
    m_tensors->rows().setRows(QList<ListColumn>{{tr("Tensor")}} + candidateColumns(*m_report, candidates, shown),
                              finding.tensors.size(), tensorCells(m_report, finding.tensors, candidates, shown));
}

void FindingsView::openTensor(size_t index) {
    if (!m_report || m_current >= m_report->findings.size())
        return;
    const Finding finding = m_report->findings[m_current];
    if (index >= finding.tensors.size())
        return;
    const TensorId tensor = finding.tensors[index];
    const TensorRecord& record = *m_report->tensors[tensor];
    const Entry& entry = finding.candidate ? record.candidates[*finding.candidate] : record.reference;
    const std::optional<WeightError> own = entry.diagnoses.empty() ? std::nullopt : entry.diagnoses.front().weight;
    state().openIn(finding.candidate, tensor, index == 0 ? finding.weight : own);
}

} // namespace ql
