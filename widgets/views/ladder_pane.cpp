#include "widgets/views/ladder_pane.h"

#include "engine/core/text.h"
#include "engine/figures/ladder_figure.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/conclusion_list.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QSplitter>

namespace ql {
namespace {

/// The gravest fault of each of a few files. The table and the Findings tab have the rest.
std::vector<Conclusion> faultsOf(const Report& report) {
    constexpr size_t kMostShown = 2;
    std::vector<Conclusion> faults;
    for (const Finding& finding : report.findings) {
        if (finding.severity != Severity::Info && faults.size() < kMostShown &&
            !std::ranges::contains(faults, finding.candidate, &Conclusion::candidate))
            faults.push_back(conclusionOf(report, finding));
    }
    if (faults.empty() && report.isComplete())
        faults.push_back(cleanVerdictOn(report));
    return faults;
}

} // namespace

struct LadderPane::Contents {
    Scene scene;
    Ladder ladder;
    std::optional<CandidateId> best;
    LadderTable table;
    Figure figure;
    std::vector<Conclusion> faults;

    Contents(const Scene& shown, std::optional<uint64_t> budgetBytes)
        : scene(shown), ladder(*shown.report), faults(faultsOf(*shown.report)) {
        const std::vector<Summary> summaries = summarizeAll(*scene.report);
        table = ladderTable(*scene.report, ladder, summaries);
        figure = ladderFigure(*scene.report, ladder, summaries, {scene.shown, budgetBytes});
        if (const Rung* rung = budgetBytes ? ladder.bestWithin(*budgetBytes) : nullptr)
            best = rung->candidate;
    }

    [[nodiscard]] ListCell cellAt(size_t row, size_t column) const {
        const Rung& rung = ladder.rungs[row];
        const QString label = qs(scene.report->candidates[rung.candidate].label);
        if (column < scene.shown.size()) {
            const bool isInSlot = scene.shown[column] == rung.candidate;
            return {.text = isInSlot ? QStringLiteral("●") : QStringLiteral("○"),
                    .toolTip = tr("Put %1 into %2").arg(label, slotLetter(column)),
                    .ink = isInSlot ? inkOfSlot(column) : Ink::Neutral};
        }
        const size_t own = column - scene.shown.size();
        ListCell cell{.text = qs(table.text.rows[row][own]),
                      .number = table.numbers[row][own],
                      .toolTip = label,
                      .isAlert = rung.isBroken};
        if (rung.candidate == best)
            cell.ink = Ink::Better;
        else if (rung.beatenBy)
            cell.ink = Ink::Neutral;
        return cell;
    }
};

LadderPane::LadderPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_files(new ListView("files", ListView::kLastColumn)),
      m_plot(new PlotPanel("ladder", state)), m_budget(new QLineEdit),
      m_faults(new ConclusionList("ladderFaults", state)) {
    m_files->enableSorting();
    m_files->setSelectionMode(QAbstractItemView::NoSelection);
    m_files->setContextMenuPolicy(Qt::CustomContextMenu);
    m_budget->setObjectName("memoryBudget");
    m_budget->setPlaceholderText(tr("such as 8 GB"));
    m_budget->setToolTip(tr("Shows the best file that is no larger. A number without a unit is in GB."));
    m_budget->setClearButtonEnabled(true);
    m_budget->setFixedWidth(20 * fontMetrics().averageCharWidth());

    auto* left = new QWidget;
    auto* column = new QVBoxLayout(left);
    column->setContentsMargins({});
    column->addWidget(makeRow({new QLabel(tr("Memory budget:")), m_budget, nullptr}));
    column->addWidget(m_files, 1);
    column->addWidget(m_faults);
    fillWith(this, makeSplitter("ladderSplit", Qt::Horizontal, {left, m_plot}, {66, 34}), 4);

    connect(m_budget, &QLineEdit::textChanged, this, &LadderPane::takeBudget);
    connect(m_files, &QWidget::customContextMenuRequested, this, &LadderPane::offerSlots);
    connect(m_files, &ListView::clicked, this, [this](const QModelIndex& index) {
        // The rest of a row stands for A.
        const auto place = std::cmp_less(index.column(), m_slotCount) ? static_cast<size_t>(index.column()) : 0;
        Q_EMIT this->state().candidateWanted(m_listed[m_files->rowOf(index)], place);
    });
}

void LadderPane::refresh() {
    compute([budget = m_budgetBytes](const Scene& scene) { return Contents(scene, budget); },
            [this](Contents contents) { present(std::move(contents)); });
}

void LadderPane::forgetReport() {
    View::forgetReport();
    m_listed.clear();
}

void LadderPane::present(Contents contents) {
    m_plot->setVisible(contents.scene.report->reference.has_value());
    m_plot->setFigure(std::move(contents.figure));
    m_faults->setConclusions(contents.faults);
    m_listed = contents.ladder.candidates();
    m_slotCount = contents.scene.shown.size();

    QList<ListColumn> columns;
    for (size_t place = 0; place < m_slotCount; ++place)
        columns.append({m_slotCount > 1 ? slotLetter(place) : tr("Shown")});
    for (const TextTable::Heading& heading : contents.table.text.headings)
        columns.append({qs(heading.title), heading.isNumeric});
    m_files->rows().setRows(columns, m_listed.size(),
                            [all = std::make_shared<Contents>(std::move(contents))](size_t row, int column) {
                                return all->cellAt(row, static_cast<size_t>(column));
                            });
}

void LadderPane::takeBudget() {
    const std::string typed = m_budget->text().replace(u',', u'.').toStdString();
    m_budgetBytes = parseSize(typed).or_else([&] { return parseSize(typed + "GB"); });
    Q_EMIT budgetChanged(m_budgetBytes);
    requestRefresh();
}

void LadderPane::offerSlots(QPoint position) {
    const QModelIndex index = m_files->indexAt(position);
    if (!index.isValid())
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    connect(&state(), &ViewState::reportReset, menu, &QMenu::close);
    for (size_t place = 0; place < m_slotCount; ++place) {
        menu->addAction(tr("Use as &%1").arg(slotLetter(place)), this,
                        [this, place, candidate = m_listed[m_files->rowOf(index)]] {
                            Q_EMIT state().candidateWanted(candidate, place);
                        });
    }
    menu->popup(m_files->viewport()->mapToGlobal(position));
}

} // namespace ql
