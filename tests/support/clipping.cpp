#include "tests/support/clipping.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QHeaderView>
#include <QLabel>
#include <QPaintEngine>
#include <QScrollBar>
#include <QTableView>
#include <qcustomplot.h>

namespace ql::test {
namespace {

struct DrawnText {
    QString text;
    QRectF rect;
    QRectF room;
};

/// Notes each text that is painted on it, and draws nothing.
class TextRecorder final : public QPaintDevice, private QPaintEngine {
public:
    explicit TextRecorder(const QWidget& like) : QPaintEngine(AllFeatures), m_like(like) {}

    std::vector<DrawnText> texts;

    [[nodiscard]] QPaintEngine* paintEngine() const override { return const_cast<TextRecorder*>(this); }

protected:
    [[nodiscard]] int metric(PaintDeviceMetric which) const override {
        switch (which) {
        case PdmWidth: return m_like.width();
        case PdmHeight: return m_like.height();
        case PdmDpiX:
        case PdmPhysicalDpiX: return m_like.logicalDpiX();
        case PdmDpiY:
        case PdmPhysicalDpiY: return m_like.logicalDpiY();
        case PdmDepth: return 32;
        case PdmDevicePixelRatioScaled: return qRound(devicePixelRatioFScale());
        default: return 1;
        }
    }

private:
    bool begin(QPaintDevice* /*device*/) override { return true; }
    bool end() override { return true; }
    [[nodiscard]] Type type() const override { return User; }
    void updateState(const QPaintEngineState& /*state*/) override {}
    void drawPixmap(const QRectF& /*target*/, const QPixmap& /*picture*/, const QRectF& /*source*/) override {}
    void drawPath(const QPainterPath& /*path*/) override {}
    void drawPolygon(const QPointF* /*points*/, int /*count*/, PolygonDrawMode /*mode*/) override {}
    using QPaintEngine::drawPolygon;

    void drawTextItem(const QPointF& start, const QTextItem& item) override {
        const QPainter& pen = *painter();
        const QString text = item.text().remove(QChar(0x200B));
        QRectF room = systemClip().isEmpty() ? m_like.rect() : systemClip().boundingRect();
        if (pen.hasClipping())
            room &= pen.deviceTransform().mapRect(pen.clipBoundingRect());
        // From the baseline to the top of a digit, which is where the ink is.
        const QRectF ink(start.x(), start.y() - 0.75 * item.ascent(), item.width(), 0.75 * item.ascent());
        if (!text.trimmed().isEmpty())
            texts.push_back({text, pen.deviceTransform().mapRect(ink), room});
    }

    const QWidget& m_like;
};

/// Some texts have an ellipsis of their own.
QStringList textsWithEllipsis(const QWidget& window) {
    QStringList texts;
    for (const QWidget* widget : window.findChildren<QWidget*>()) {
        texts << widget->property("text").toString().remove(u'&');
        const auto* view = qobject_cast<const QTableView*>(widget);
        for (int row = 0; view != nullptr && row < std::min(view->model()->rowCount(), 100); ++row)
            texts << view->model()->index(row, 0).data().toString();
    }
    return texts.filter(QStringLiteral("…"));
}

void checkDrawn(const std::vector<DrawnText>& texts, const QStringList& intended, QStringList& clipped) {
    constexpr double kSlack = 1.5;
    for (const auto& [text, rect, room] : texts) {
        const bool isScrolledAway = rect.bottom() < room.top() || rect.top() > room.bottom();
        const bool overruns = rect.left() < room.left() - kSlack || rect.right() > room.right() + kSlack;
        if (!isScrolledAway && text.contains(u'…') && intended.filter(text.trimmed()).isEmpty())
            clipped << "elided: " + text;
        else if (!isScrolledAway && overruns && !text.endsWith(u' '))
            clipped << "cut: " + text;
    }
}

void checkPlot(QCustomPlot& plot, QStringList& clipped) {
    TextRecorder recorder(plot);
    QCPPainter painter(&recorder);
    painter.setMode(QCPPainter::pmNoCaching);
    plot.toPainter(&painter);
    painter.end();
    checkDrawn(recorder.texts, {}, clipped);
    for (auto first = recorder.texts.begin(); first != recorder.texts.end(); ++first) {
        if (first->rect.top() < -1 || first->rect.bottom() > plot.height() + 1)
            clipped << "off the plot: " + first->text;
        for (auto second = first + 1; second != recorder.texts.end(); ++second) {
            if (first->rect.marginsRemoved({1, 1, 1, 1}).intersects(second->rect))
                clipped << QStringLiteral("overlapping: %1 and %2").arg(first->text, second->text);
        }
    }
}

} // namespace

QStringList clippedTextsIn(QWidget& window) {
    QStringList clipped;
    TextRecorder recorder(window);
    window.render(&recorder);
    checkDrawn(recorder.texts, textsWithEllipsis(window), clipped);
    for (QWidget* widget : window.findChildren<QWidget*>()) {
        if (!widget->isVisible())
            continue;
        if (auto* plot = qobject_cast<QCustomPlot*>(widget))
            checkPlot(*plot, clipped);
        if (const auto* label = qobject_cast<QLabel*>(widget);
            label != nullptr && label->wordWrap() && label->heightForWidth(label->width()) > label->height())
            clipped << "too low: " + label->text();
        if (const auto* view = qobject_cast<QAbstractItemView*>(widget);
            view != nullptr && view->horizontalScrollBar()->isVisible())
            clipped << "columns out of view: " + view->objectName();
    }
    clipped.removeDuplicates();
    return clipped;
}

} // namespace ql::test
