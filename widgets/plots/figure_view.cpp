#include "widgets/plots/figure_view.h"

#include "widgets/plots/figure_canvas.h"
#include "widgets/qt_text.h"

#include <QLabel>
#include <QStackedLayout>

namespace ql {
namespace {

constexpr double kFewestWeights = 6;
constexpr double kZoomPerNotch = 0.7;
constexpr double kPickRadius = 12;

Range fitInto(Range wanted, Range whole) {
    const double size = std::clamp(wanted.size(), std::min(kFewestWeights, whole.size()), whole.size());
    const double low = std::clamp((wanted.low + wanted.high - size) / 2, whole.low, whole.high - size);
    return {low, low + size};
}

int64_t nearest(double coordinate) {
    return static_cast<int64_t>(std::floor(coordinate + 0.5));
}

} // namespace

std::optional<TensorId> FigureHit::tensor() const {
    if (cell != nullptr && cell->members > 0)
        return cell->tensor;
    return series != nullptr && point < series->tensors.size() ? std::optional(series->tensors[point]) : std::nullopt;
}

std::optional<CandidateId> FigureHit::candidate() const {
    return series != nullptr && point < series->candidates.size() ? std::optional(series->candidates[point])
                                                                  : std::nullopt;
}

FigureView::FigureView(QWidget* parent)
    : QWidget(parent), m_canvas(new FigureCanvas(this)), m_placeholder(new QLabel(this)) {
    auto* layout = new QStackedLayout(this);
    layout->setSizeConstraint(QLayout::SetNoConstraint);
    layout->addWidget(m_placeholder);
    layout->addWidget(m_canvas);
    m_placeholder->setTextFormat(Qt::PlainText);
    m_placeholder->setAlignment(Qt::AlignCenter);
    m_placeholder->setWordWrap(true);
    m_placeholder->setForegroundRole(QPalette::PlaceholderText);
    m_placeholder->setMargin(12);
    m_canvas->setFocusPolicy(Qt::NoFocus);
    m_canvas->installEventFilter(this);
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    setMinimumSize(80, 70);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void FigureView::setFigure(Figure figure) {
    m_placeholder->setText(qs(figure.placeholder));
    qobject_cast<QStackedLayout*>(layout())->setCurrentIndex(figure.panels.empty() ? 0 : 1);
    if (!figure.panels.empty())
        m_whole = {figure.panels.front().x.range, figure.panels.front().y.range};
    m_canvas->setFigure(std::move(figure), PlotTheme::of(palette()), false);
    if (m_zoom && isMap())
        m_canvas->setRanges(fitInto(m_zoom->x, m_whole.x), fitInto(m_zoom->y, m_whole.y));
    fitHeight();
    setFocusPolicy(isMap() ? Qt::StrongFocus : Qt::NoFocus);
    m_canvas->setCursor(isMap() ? Qt::CrossCursor : Qt::ArrowCursor);
    redraw();
}

const Figure& FigureView::figure() const {
    return m_canvas->figure();
}
QWidget* FigureView::surface() const {
    return m_canvas;
}
bool FigureView::isMap() const {
    return figure().scale && !figure().panels.empty() && figure().panels.front().grid.empty();
}

void FigureView::fitHeight() {
    setMinimumHeight(std::max(70, m_canvas->leastHeightAt(width())));
}

// Queued, so that the plots of one view are drawn in separate turns of the event loop.
void FigureView::redraw() {
    m_canvas->replot(QCustomPlot::rpQueuedReplot);
}

void FigureView::setHighlightedTensor(std::optional<TensorId> tensor) {
    if (tensor == m_canvas->highlight().tensor)
        return;
    m_canvas->setHighlight({tensor, std::nullopt});
    redraw();
}

void FigureView::setHighlightedWeight(std::optional<Rect> weight) {
    m_canvas->setHighlight({std::nullopt, weight});
    redraw();
}

QPointF FigureView::coordinatesAt(size_t panel, QPointF position) const {
    const QCPAxisRect& area = m_canvas->areaOf(panel);
    return {area.axis(QCPAxis::atBottom)->pixelToCoord(position.x()),
            area.axis(QCPAxis::atLeft)->pixelToCoord(position.y())};
}

QPoint FigureView::positionOf(size_t panel, double x, double y) const {
    m_canvas->ensureLayout();
    const QCPAxisRect& area = m_canvas->areaOf(panel);
    return QPointF(area.axis(QCPAxis::atBottom)->coordToPixel(x), area.axis(QCPAxis::atLeft)->coordToPixel(y))
        .toPoint();
}

std::optional<FigureHit> FigureView::hitAt(QPoint position) const {
    m_canvas->ensureLayout();
    size_t index = 0;
    while (index < figure().panels.size() && !m_canvas->areaOf(index).rect().contains(position))
        ++index;
    if (index == figure().panels.size())
        return std::nullopt;
    const Panel& panel = figure().panels[index];
    FigureHit hit{.panel = index};
    if (figure().scale) {
        const QPointF at = coordinatesAt(index, position);
        const Rect place{nearest(at.y()), nearest(at.x()), 1, 1};
        const Extent extent = isMap() ? Extent{nearest(m_whole.y.size()), nearest(m_whole.x.size())}
                                      : Extent{std::ssize(panel.y.labels), std::ssize(panel.x.labels)};
        if (!Rect::covering(extent).contains(place))
            return std::nullopt;
        if (isMap())
            hit.weight = place;
        else
            hit.cell = &panel.grid[static_cast<size_t>(place.row * extent.cols + place.col)];
        return hit;
    }
    double closest = kPickRadius;
    for (const Series& series : panel.series) {
        for (size_t i = 0; i < series.x.size() && series.style != Series::Style::Guide; ++i) {
            const double distance =
                !std::isnan(series.y[i])
                    ? QLineF(position, positionOf(index, series.x[i], panel.shownY(series, i))).length()
                    : closest;
            if (distance < closest) {
                closest = distance;
                hit.series = &series;
                hit.point = i;
            }
        }
    }
    return hit.series != nullptr ? std::optional(hit) : std::nullopt;
}

Rect FigureView::visibleWeights() const {
    const auto [x, y] = shownWindow();
    const auto end = [](double high) { return static_cast<int64_t>(std::ceil(high + 0.5 - 1e-6)); };
    return {nearest(y.low), nearest(x.low), end(y.high) - nearest(y.low), end(x.high) - nearest(x.low)};
}

Extent FigureView::mapPixels() const {
    if (!isMap())
        return {};
    m_canvas->ensureLayout();
    const QSize size = m_canvas->areaOf(0).size() * devicePixelRatioF();
    return {size.height(), size.width()};
}

void FigureView::setWindow(Window window) {
    if (!isMap())
        return;
    m_zoom = {fitInto(window.x, m_whole.x), fitInto(window.y, m_whole.y)};
    m_canvas->setRanges(m_zoom->x, m_zoom->y);
    redraw();
    Q_EMIT viewChanged();
}

void FigureView::zoomTo(const Rect& weights) {
    const auto span = [](int64_t first, int64_t end) {
        return Range{static_cast<double>(first) - 0.5, static_cast<double>(end) - 0.5};
    };
    setWindow({span(weights.col, weights.endCol()), span(weights.row, weights.endRow())});
}

void FigureView::zoomBy(double factor, std::optional<QPointF> around) {
    const Window shown = shownWindow();
    const auto scaled = [&](Range range, std::optional<double> anchor, Range whole) {
        const double fixed = anchor.value_or((range.low + range.high) / 2);
        const double own =
            std::clamp(range.size() * factor, std::min(kFewestWeights, whole.size()), whole.size()) / range.size();
        return Range{fixed + (range.low - fixed) * own, fixed + (range.high - fixed) * own};
    };
    setWindow({scaled(shown.x, around ? std::optional(around->x()) : std::nullopt, m_whole.x),
               scaled(shown.y, around ? std::optional(around->y()) : std::nullopt, m_whole.y)});
}

void FigureView::resetZoom() {
    setWindow(m_whole);
    m_zoom.reset();
}

void FigureView::panByPixels(QPointF shift) {
    const QSize size = m_canvas->areaOf(0).size().expandedTo({1, 1});
    const auto [x, y] = shownWindow();
    const double across = shift.x() * x.size() / size.width();
    const double down = shift.y() * y.size() / size.height();
    setWindow({{x.low - across, x.high - across}, {y.low - down, y.high - down}});
}

void FigureView::chooseItems(const QMouseEvent& event) {
    if (event.type() == QEvent::MouseButtonPress && event.button() == Qt::LeftButton)
        m_choosingFrom = event.position();
    else if (!event.buttons().testFlag(Qt::LeftButton))
        m_choosingFrom.reset();
    if (!m_choosingFrom)
        return;
    m_canvas->ensureLayout();
    std::vector<size_t> items;
    for (size_t index = 0; index < figure().panels.size(); ++index) {
        const Panel& panel = figure().panels[index];
        const QRect area = m_canvas->areaOf(index).rect();
        const QPoint start = m_choosingFrom->toPoint();
        // A panel's labels lie to its left, up to the panel that stands there.
        const bool isLeftOfIt = index > 0 && m_canvas->areaOf(index - 1).top() == area.top() &&
                                start.x() <= m_canvas->areaOf(index - 1).right();
        if (start.y() < area.top() || start.y() > area.bottom() + fontMetrics().height() + 4 || isLeftOfIt)
            continue;
        const QRectF span = QRectF(coordinatesAt(index, start), coordinatesAt(index, event.position())).normalized();
        const auto columns = std::ssize(panel.x.labels);
        for (int64_t i = 0; const GridCell& cell : panel.grid) {
            const bool isInRows = i / columns >= nearest(span.top()) && i / columns <= nearest(span.bottom());
            const bool isInColumns = i % columns >= nearest(span.left()) && i % columns <= nearest(span.right());
            if ((isInRows || start.y() > area.bottom()) && (isInColumns || start.x() < area.left()))
                items.insert(items.end(), cell.items.begin(), cell.items.end());
            ++i;
        }
    }
    Q_EMIT itemsChosen(items, (event.modifiers() & (Qt::ControlModifier | Qt::ShiftModifier)) != 0);
}

bool FigureView::handleMouse(const QMouseEvent& event) {
    chooseItems(event); // first, because it may replace the figure
    const std::optional<FigureHit> hit = hitAt(event.position().toPoint());
    if (event.type() == QEvent::MouseMove) {
        if (m_dragFrom && isMap() && event.buttons().testFlag(Qt::LeftButton))
            panByPixels(event.position() - *std::exchange(m_dragFrom, event.position()));
        else
            Q_EMIT hovered(hit);
        if (!isMap())
            m_canvas->setCursor(hit && (hit->tensor() || hit->candidate()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        return true;
    }
    m_dragFrom.reset();
    if (!hit || event.button() != Qt::LeftButton || event.type() == QEvent::MouseButtonRelease)
        return true;
    if (isMap()) {
        m_dragFrom = event.position();
        setFocus();
    }
    if (event.type() == QEvent::MouseButtonPress)
        Q_EMIT clicked(*hit);
    else if (isMap())
        zoomBy(0.25, coordinatesAt(hit->panel, event.position()));
    else
        Q_EMIT doubleClicked(*hit);
    return true;
}

bool FigureView::handleWheel(const QWheelEvent& event) {
    const std::optional<FigureHit> hit = isMap() ? hitAt(event.position().toPoint()) : std::nullopt;
    if (hit)
        zoomBy(std::pow(kZoomPerNotch, event.angleDelta().y() / 120.0), coordinatesAt(hit->panel, event.position()));
    return hit.has_value();
}

bool FigureView::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (const auto* mouse = dynamic_cast<QMouseEvent*>(event))
        return handleMouse(*mouse);
    if (const auto* wheel = dynamic_cast<QWheelEvent*>(event)) {
        event->setAccepted(handleWheel(*wheel)); // otherwise it scrolls a tall heatmap
        return true;
    }
    if (event->type() == QEvent::ToolTip) {
        const auto& help = dynamic_cast<QHelpEvent&>(*event);
        if (const std::optional<FigureHit> hit = hitAt(help.pos()))
            Q_EMIT toolTipWanted(*hit, help.globalPos());
        else
            QToolTip::hideText();
        return true;
    }
    if (event->type() == QEvent::Leave)
        Q_EMIT hovered(std::nullopt);
    if (event->type() == QEvent::Resize)
        QMetaObject::invokeMethod(this, &FigureView::fitHeight, Qt::QueuedConnection);
    if (event->type() == QEvent::Resize && isMap())
        QMetaObject::invokeMethod(this, &FigureView::viewChanged, Qt::QueuedConnection);
    return false;
}

void FigureView::keyPressEvent(QKeyEvent* event) {
    constexpr double kStep = 60;
    if (!isMap()) {
        event->ignore();
        return;
    }
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: zoomBy(0.5); break;
    case Qt::Key_Minus: zoomBy(2); break;
    case Qt::Key_0:
    case Qt::Key_Home: resetZoom(); break;
    case Qt::Key_Left: panByPixels({kStep, 0}); break;
    case Qt::Key_Right: panByPixels({-kStep, 0}); break;
    case Qt::Key_Up: panByPixels({0, kStep}); break;
    case Qt::Key_Down: panByPixels({0, -kStep}); break;
    default: event->ignore();
    }
}

void FigureView::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        m_canvas->setFigure(figure(), PlotTheme::of(palette()), false);
        redraw();
    }
    QWidget::changeEvent(event);
}

} // namespace ql
