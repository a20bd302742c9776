#include "widgets/plots/colors.h"

#include "engine/core/files.h"

#include <QGuiApplication>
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

QJsonValue entryOf(const PlotTheme& theme, QStringView key) {
    return colorTable()[theme.isDark() ? u"dark" : u"light"][key];
}

QColor colorOf(const QJsonValue& name) {
    return QColor::fromString(name.toString());
}

QColor mix(const QColor& from, const QColor& to, float share) {
    return QColor::fromRgbF(std::lerp(from.redF(), to.redF(), share), std::lerp(from.greenF(), to.greenF(), share),
                            std::lerp(from.blueF(), to.blueF(), share));
}

QStringView rampNameOf(ColorScale::Kind kind) {
    switch (kind) {
    case ColorScale::Kind::Error: return u"error";
    case ColorScale::Kind::BetterOrWorse: return u"better_or_worse";
    case ColorScale::Kind::Signed: return u"signed";
    default: return u"amount";
    }
}

} // namespace

PlotTheme PlotTheme::current() {
    return of(QGuiApplication::palette());
}

QColor PlotTheme::faint(float share) const {
    return mix(background, text, share);
}

QColor PlotTheme::ink(Ink ink) const {
    switch (ink) {
    case Ink::Faint: return faint(0.28F);
    case Ink::Neutral: return faint(0.62F);
    case Ink::Strong: return text;
    case Ink::A: return colorOf(entryOf(*this, u"a"));
    case Ink::B: return colorOf(entryOf(*this, u"b"));
    case Ink::Better: return colorOf(entryOf(*this, u"better"));
    case Ink::Worse: return colorOf(entryOf(*this, u"worse"));
    default: return colorOf(entryOf(*this, u"kinds")[std::to_underlying(ink) - std::to_underlying(Ink::Kind1)]);
    }
}

QColor readableOn(const QColor& background) {
    const int luma = (299 * background.red() + 587 * background.green() + 114 * background.blue()) / 1000;
    return luma > 135 ? QColor(0x15, 0x15, 0x18) : QColor(Qt::white);
}

QColor colorOfType(const StorageType& type) {
    if (type.bits == StorageType::kMixed)
        return {0xb9, 0xa8, 0x92};
    const QJsonArray byBits = colorTable()[u"types_by_bits"].toArray();
    if (type.bits >= byBits.size())
        return QColor::fromHsv(0, 0, type.bits > DeclaredScheme::kUnquantizedBits ? 215 : 185);
    // Types of one width keep its hue, and are a little lighter or darker.
    constexpr std::array kTowardsWhite{0.0F, 0.13F, 0.26F, -0.16F, 0.39F, -0.3F, -0.42F};
    const float step = kTowardsWhite.at(static_cast<size_t>(type.shade) % kTowardsWhite.size());
    return mix(colorOf(byBits[std::max(type.bits, 0)]), step > 0 ? Qt::white : Qt::black, std::abs(step));
}

ColorMap::ColorMap(const ColorScale& scale, const PlotTheme& theme)
    : m_scale(scale), m_low(scale.isLog ? std::log(scale.range.low) : scale.range.low),
      m_levelsPerUnit(kLevels / ((scale.isLog ? std::log(scale.range.high) : scale.range.high) - m_low)) {
    QList<QColor> stops;
    for (const auto& name : entryOf(theme, rampNameOf(scale.kind)).toArray())
        stops.append(colorOf(name));
    for (size_t level = 0; level < kLevels; ++level) {
        const float place = static_cast<float>(level) / kLevels * static_cast<float>(stops.size() - 1);
        const auto stop = static_cast<qsizetype>(place);
        m_levels[level] = mix(stops[stop], stops[stop + 1], place - static_cast<float>(stop)).rgb();
    }
    if (scale.isReversed)
        std::ranges::reverse(m_levels);
    for (const StorageType& type : scale.types)
        m_ofTypes.push_back(colorOfType(type).rgb());
}

QRgb ColorMap::operator()(double value) const {
    if (m_scale.kind == ColorScale::Kind::Types)
        return m_ofTypes.at(static_cast<size_t>(value));
    const double level = ((m_scale.isLog ? std::log(value) : value) - m_low) * m_levelsPerUnit;
    return m_levels[level > 0 ? static_cast<size_t>(std::min(level, kLevels - 1.0)) : 0];
}

} // namespace ql
