#include "widgets/views/tensor_map_panel.h"

#include "engine/core/text.h"
#include "widgets/models/scoring_backend.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"

#include <QComboBox>
#include <QSplitter>
#include <QToolButton>

namespace ql {
namespace {

std::string probeText(const std::string& label, const WeightProbe& probe, std::optional<float> reference = std::nullopt,
                      bool isDifference = false) {
    std::vector<std::string> facts;
    if (reference)
        facts.push_back(concat(isDifference ? "difference " : "error ", shortNumber(probe.value - *reference)));
    const Coding coding = probe.coding.value_or(Coding());
    if (coding.isRotated)
        facts.emplace_back(probe.code ? "in a rotated basis:" : "its codes are in a rotated basis");
    if (probe.code && coding.isRotated)
        facts.back() += concat(" code ", *probe.code);
    else if (probe.code)
        facts.push_back(concat("code ", *probe.code));
    if (coding.zero != 0)
        facts.push_back("zero " + shortNumber(coding.zero));
    if (probe.coding && (probe.code || !coding.isRotated))
        facts.push_back("scale " + shortNumber(coding.scale, 4));
    if (coding.offset != 0)
        facts.push_back("offset " + shortNumber(coding.offset));
    return concat(label, " ", shortNumber(probe.value, 5), facts.empty() ? "" : concat(" (", join(facts, ", "), ")"));
}

std::string spanText(std::string_view noun, int64_t first, int64_t count) {
    return count == 1 ? concat(noun, " ", first) : concat(noun, "s ", first, "–", first + count - 1);
}

} // namespace

TensorMapPanel::TensorMapPanel(ViewState& state, QWidget* beside, QWidget* parent)
    : QWidget(parent), m_state(state), m_plot(new PlotPanel("map", state)), m_quantity(new QComboBox),
      m_pooling(new QComboBox), m_readout(new ElidedLabel) {
    m_quantity->setObjectName("mapQuantity");
    m_quantity->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_quantity->setToolTip(tr("What the map shows"));
    m_pooling->setObjectName("mapPooling");
    m_pooling->addItems({tr("RMS"), tr("Maximum")});
    m_pooling->setToolTip(tr("What a cell of many weights shows. With the maximum, one bad weight is never lost."));
    m_readout->setObjectName("readout");
    m_plot->addControl(m_quantity);
    m_plot->addControl(m_pooling);
    FigureView& view = m_plot->view();
    const auto addZoomButton = [&](const QString& text, const QString& toolTip, const std::function<void()>& zoom) {
        QToolButton* button = makeButton("zoom" + text, text, toolTip);
        connect(button, &QToolButton::clicked, this, zoom);
        m_plot->addControl(button);
    };
    addZoomButton(QStringLiteral("+"), tr("Zoom in (wheel, double click or +)"), [&view] { view.zoomBy(0.5); });
    addZoomButton(QStringLiteral("−"), tr("Zoom out (wheel or -)"), [&view] { view.zoomBy(2); });
    addZoomButton(tr("All"), tr("Show the whole tensor (0)"), [&view] { view.resetZoom(); });
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(makeSplitter("tensorUpper", Qt::Horizontal, {m_plot, beside}, {81, 19}), 1);
    layout->addWidget(m_readout);

    for (QComboBox* box : {m_quantity, m_pooling})
        connect(box, &QComboBox::activated, this, [this] { setRecord(m_tensor, m_record); });
    connect(&view, &FigureView::viewChanged, this, &TensorMapPanel::readView);
    connect(&view, &FigureView::hovered, this, &TensorMapPanel::explain);
}

MapQuantity TensorMapPanel::quantity() const {
    return static_cast<MapQuantity>(m_quantity->currentData().toInt());
}

void TensorMapPanel::forget() {
    m_record.reset();
    m_shown.clear();
    m_request.reset();
    m_zoom = {};
    m_marked.reset();
    m_probed.reset();
    m_plot->view().resetZoom();
    m_plot->view().setHighlightedWeight(std::nullopt);
}

void TensorMapPanel::offerQuantities() {
    QList<std::pair<QString, MapQuantity>> choices{{tr("Weights"), MapQuantity::Reference}};
    if (m_report->reference)
        choices = {{m_report->isDifference() ? tr("Difference") : tr("Error"), MapQuantity::Error}};
    if (m_report->reference && m_state.backend().hasWeights()) {
        choices.append({{m_report->isDifference() ? tr("A") : tr("Reference"), MapQuantity::Reference},
                        {m_report->isDifference() ? tr("B") : tr("Candidate"), MapQuantity::Candidate}});
        if (m_shown.size() > 1)
            choices.append({tr("B − A"), MapQuantity::BetweenCandidates});
        if (m_state.backend().scoring().harmPhase() == ScoringBackend::Phase::Done)
            choices.append({tr("Harm"), MapQuantity::Harm});
    }
    if (choices.size() == m_quantity->count() && choices.front().first == m_quantity->itemText(0) &&
        choices.back().first == m_quantity->itemText(m_quantity->count() - 1))
        return;
    m_quantity->clear();
    for (const auto& [title, choice] : choices)
        m_quantity->addItem(title, static_cast<int>(choice));
    m_quantity->setVisible(choices.size() > 1);
}

void TensorMapPanel::setRecord(TensorId tensor, RecordPtr record) {
    if (!record)
        return;
    m_tensor = tensor;
    m_record = std::move(record);
    m_report = m_state.sharedReport();
    m_shown = m_state.shown();
    offerQuantities();
    if (m_request && m_request->sources != mappableSources(subject(), quantity()))
        m_zoom = {};
    draw();
    readView();
    if (!m_probed)
        explain(std::nullopt);
}

void TensorMapPanel::draw() {
    m_plot->setFigure(mapFigure(subject(), {quantity(), m_pooling->currentIndex() == 1, m_zoom.maps}));
}

void TensorMapPanel::readView() {
    const FigureView& view = m_plot->view();
    if (!m_record || view.figure().panels.empty())
        return;
    // A cell never gets less than a pixel, so that none is dropped when it is drawn.
    constexpr int64_t kMostCells = 800;
    const Extent pixels = view.mapPixels();
    const ZoomRequest request{m_tensor,
                              mappableSources(subject(), quantity()),
                              view.visibleWeights(),
                              {std::min(pixels.rows, kMostCells), std::min(pixels.cols, kMostCells)}};
    if (std::exchange(m_request, request) == request)
        return;
    m_state.backend().zoom(request, [this, request](ZoomResult result) {
        if (m_request != request)
            return;
        m_zoom = std::move(result);
        draw();
        if (!m_zoom.problem.empty())
            explain(std::nullopt);
        Q_EMIT zoomShown();
    });
}

void TensorMapPanel::goToWeight(int64_t row, int64_t col) {
    constexpr int64_t kRowsAround = 5;
    constexpr int64_t kColsAround = 3;
    const int64_t colsAround = m_shown.size() > 1 ? kColsAround : 2 * kColsAround;
    m_marked = {row, col, 1, 1};
    m_plot->view().setHighlightedWeight(m_marked);
    if (m_state.backend().hasWeights())
        m_plot->view().zoomTo({row - kRowsAround, col - colsAround, 2 * kRowsAround + 1, 2 * colsAround + 1});
    explain(std::nullopt);
}

void TensorMapPanel::explain(const std::optional<FigureHit>& hit) {
    if (!m_record)
        return;
    const bool hasWeights = m_state.backend().hasWeights();
    const std::vector<MapLayer>* maps = hit && hit->weight ? &m_plot->view().figure().panels[hit->panel].maps : nullptr;
    if (maps == nullptr || maps->empty() || !maps->back().map->rect.contains(hit->weight.value())) {
        if (m_marked && hasWeights && m_zoom.problem.empty()) {
            probe(*m_marked);
            return;
        }
        m_probed.reset();
        m_readout->setText(
            !m_zoom.problem.empty() ? qs(m_zoom.problem)
            : hasWeights            ? tr("Scroll to zoom and drag to pan, until cells are single weights.")
            : m_report->isImported()
                ? tr("Open the models to see maps and single weights.")
                : tr("A saved report holds a coarse map. Open the models to zoom down to single weights."));
        return;
    }
    const Rect weight = hit->weight.value();
    const CellMap& map = *maps->back().map;
    if (map.cell == Extent{1, 1} && hasWeights) {
        probe(weight);
        return;
    }
    const int64_t row = (weight.row - map.rect.row) / map.cell.rows;
    const int64_t col = (weight.col - map.rect.col) / map.cell.cols;
    const Rect cell = map.rectOfCell(row, col);
    const auto index = static_cast<size_t>(row * map.size().cols + col);
    m_probed.reset();
    m_readout->setText(qs(concat(spanText("Row", cell.row, cell.rows), ", ", spanText("column", cell.col, cell.cols),
                                 ": RMS ", shortNumber(map.rms[index]), ", maximum ", shortNumber(map.peak[index]))));
}

void TensorMapPanel::probe(const Rect& weight) {
    if (!m_record || std::exchange(m_probed, weight) == weight)
        return;
    m_state.backend().probe(m_tensor, weight, [this, weight](const std::vector<std::optional<WeightProbe>>& probes) {
        if (m_probed != weight)
            return;

        const std::optional<WeightProbe> reference = m_report->reference ? probes.front() : std::nullopt;
        std::vector<std::string> parts{concat("[", weight.row, ", ", weight.col, "]")};
        if (reference)
            parts.push_back(probeText(m_report->isDifference() ? "A" : "reference", *reference));
        for (const CandidateId candidate : m_shown) {
            const std::string role = m_report->isDifference() || candidate != m_shown.front() ? "B"
                                     : m_shown.size() > 1                                     ? "A"
                                                                                              : "decoded";
            if (const auto& own = probes[m_report->modelIdOf(candidate)])
                parts.push_back(probeText(role, *own, reference ? std::optional(reference->value) : std::nullopt,
                                          m_report->isDifference()));
        }
        m_readout->setText(qs(join(parts, "   ")));
    });
}

} // namespace ql
