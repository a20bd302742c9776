#include "widgets/plots/axes.h"

#include "engine/core/text.h"
#include "widgets/plots/panel_placement.h"
#include "widgets/qt_text.h"

#include <qcustomplot.h>

namespace ql {
namespace {

/// Chooses as many round ticks as the axis has room for. QCustomPlot's own tickers ignore its length.
class Ticker final : public QCPAxisTicker {
public:
    Ticker(const QCPAxis& target, Axis axis) : m_target(target), m_axis(std::move(axis)) {}

protected:
    double getTickStep(const QCPRange& range) override {
        if (m_axis.needsEveryLabel)
            return 1;
        const double exact = range.size() / room(range);
        const double decade = std::pow(10, std::floor(std::log10(exact)));
        const double round = decade * (exact <= decade ? 1 : exact <= 2 * decade ? 2 : exact <= 5 * decade ? 5 : 10);
        return m_axis.isInteger ? std::max(1.0, round) : round;
    }

    int getSubTickCount(double /*step*/) override { return 0; }

    QVector<double> createTickVector(double step, const QCPRange& range) override {
        if (!m_axis.isLog || range.upper / range.lower < 5)
            return QCPAxisTicker::createTickVector(step, range);
        const double perDecade = room(range) / std::log10(range.upper / range.lower);
        const QList<double> mantissas = perDecade >= 3     ? QList<double>{1, 2, 5}
                                        : perDecade >= 1.9 ? QList<double>{1, 3}
                                                           : QList<double>{1};
        const int stride = std::max(1, qCeil(1 / perDecade));
        QVector<double> ticks;
        for (int power = qFloor(std::log10(range.lower) / stride) * stride; power <= std::log10(range.upper);
             power += stride) {
            for (const double mantissa : mantissas)
                ticks.append(mantissa * std::pow(10, power));
        }
        return ticks;
    }

    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        if (m_axis.labels.empty())
            return qs(m_axis.isInteger ? fixedNumber(tick + 0.0, 0) : shortNumber(tick + 0.0, 7));
        const auto index = static_cast<size_t>(qRound(tick));
        return index < m_axis.labels.size()
                   ? QFontMetrics(m_target.tickLabelFont())
                         .elidedText(plotText(m_axis.labels[index]), Qt::ElideMiddle, kWidestRowLabel)
                   : QString();
    }

private:
    /// How many labels fit.
    [[nodiscard]] double room(const QCPRange& range) const {
        const QFontMetrics metrics(m_target.tickLabelFont());
        if (m_target.orientation() == Qt::Vertical)
            return std::max(2.0, m_target.axisRect()->height() / (1.8 * metrics.height()));
        const auto letters = static_cast<double>(m_axis.isInteger ? fixedNumber(range.upper, 0).size()
                                                                  : shortNumber(range.size() / 4, 1).size() + 2);
        return std::max(2.5, m_target.axisRect()->width() / ((letters + 2) * metrics.horizontalAdvance(u'0')));
    }

    const QCPAxis& m_target;
    Axis m_axis;
};

} // namespace

void applyAxis(QCPAxis& target, const Axis& axis, const PlotTheme& theme) {
    const bool isCategories = !axis.labels.empty();
    const QFont font = target.parentPlot()->font();
    target.setLayer(QStringLiteral("axes"));
    target.setScaleType(axis.isLog ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    target.setRange(axis.range.low, axis.range.high);
    target.setTicker(QSharedPointer<Ticker>::create(target, axis));

    target.setTickLabelFont(font);
    target.setTickLabelColor(theme.faint(0.85F));
    target.setTickLabelPadding(isCategories ? 4 : 2);
    target.setLabel(plotText(axis.title));
    target.setLabelFont(font);
    target.setLabelColor(theme.faint(0.85F));
    target.setLabelPadding(2);
    target.setPadding(3);
    const QPen line = isCategories ? QPen(Qt::NoPen) : QPen(theme.faint(0.4F));
    target.setBasePen(line);
    target.setTickPen(line);
    target.setTickLength(0, isCategories ? 0 : 3);
    target.setSubTicks(false);
    target.grid()->setLayer(QStringLiteral("grid"));
    target.grid()->setPen(QPen(theme.faint(0.08F)));
    target.grid()->setZeroLinePen(Qt::NoPen);
}

} // namespace ql
