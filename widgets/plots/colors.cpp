#include "widgets/plots/colors.h"

#include "engine/core/files.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <cmath>

namespace ql {
namespace {

const QJsonObject& colorTable() {
    static const QJsonObject table =
        QJsonDocument::fromJson(QByteArray::fromStdString(readResource("colors.json"))).object();
    return table;
}

QList<QColor> colorsOf(QStringView key) {
    QList<QColor> colors;
    for (const auto& name : colorTable()[key].toArray())
        colors.append(QColor(name.toString()));
    return colors;
}

QColor mix(const QColor& from, const QColor& to, float share) {
    return QColor::fromRgbF(std::lerp(from.redF(), to.redF(), share), std::lerp(from.greenF(), to.greenF(), share),
                            std::lerp(from.blueF(), to.blueF(), share));
}

/// When the palette runs out, it repeats lighter and darker.
QColor seriesColor(int index) {
    static const QList<QColor> colors = colorsOf(u"series");
    const QColor& base = colors[index % colors.size()];
    const qsizetype round = index / colors.size() % 3;
    return round == 0 ? base : mix(base, round == 1 ? Qt::white : Qt::black, 0.45F);
}

} // namespace

QColor PlotTheme::faint(float share) const {
    return mix(background, text, share);
}

QColor PlotTheme::series(int index) const {
    if (index == Series::kNeutral)
        return faint(0.55F);
    return background.lightnessF() < 0.5F ? mix(seriesColor(index), Qt::white, 0.15F) : seriesColor(index);
}

QColor failureColor() {
    static const QColor color(colorTable()[u"failure"].toString());
    return color;
}

QColor readableOn(const QColor& background) {
    const int luma = (299 * background.red() + 587 * background.green() + 114 * background.blue()) / 1000;
    return luma > 135 ? QColor(0x15, 0x15, 0x18) : QColor(Qt::white);
}

ColorMap::ColorMap(const ColorScale& scale)
    : m_kind(scale.kind), m_decimals(scale.decimals), m_coloredCategories(static_cast<int>(scale.coloredCategories)),
      m_isLog(scale.isLog), m_low(m_isLog ? std::log(scale.range.low) : scale.range.low),
      m_levelsPerUnit(kLevels / ((m_isLog ? std::log(scale.range.high) : scale.range.high) - m_low)) {
    static const QList<QColor> sequential = colorsOf(u"sequential");
    static const QList<QColor> diverging = colorsOf(u"diverging");
    const QList<QColor>& stops = isSigned() ? diverging : sequential;
    for (size_t level = 0; level < kLevels; ++level) {
        const float place = static_cast<float>(level) / kLevels * static_cast<float>(stops.size() - 1);
        const auto stop = static_cast<qsizetype>(place);
        m_levels[level] = mix(stops[stop], stops[stop + 1], place - static_cast<float>(stop)).rgb();
    }
    if (scale.isReversed)
        std::ranges::reverse(m_levels);
}

QRgb ColorMap::operator()(double value) const {
    if (isCategorical()) {
        const int plain = static_cast<int>(value) - m_coloredCategories;
        return plain < 0 ? seriesColor(static_cast<int>(value)).rgb()
                         : QColor::fromHsv(0, 0, 175 - 35 * (plain % 4)).rgb();
    }
    const double level = ((m_isLog ? std::log(value) : value) - m_low) * m_levelsPerUnit;
    return m_levels[level > 0 ? static_cast<size_t>(std::min(level, kLevels - 1.0)) : 0];
}

} // namespace ql
