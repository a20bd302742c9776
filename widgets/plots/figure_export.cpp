#include "widgets/plots/figure_export.h"

#include "widgets/plots/figure_canvas.h"
#include "widgets/qt_text.h"

#include <QPdfWriter>
#include <QRegularExpression>
#include <QSvgGenerator>

namespace ql {
namespace {

constexpr int kDotsPerInch = 96;
constexpr int kPngScale = 2;
/// That of a model card, so that every picture is shown at its own size, and its text at one size.
constexpr int kPageWidth = 800;
constexpr int kChartHeight = 500;
constexpr int kMostHeight = 12000;

/// Qt writes the name that the system knows a font by, such as "Sans Serif", which other renderers do not. With no
/// generic family to fall back on, some then draw no text at all. Quotes in the text itself are escaped.
QByteArray withPortableFonts(const QByteArray& svg) {
    static const QRegularExpression family(R"(font-family="[^"]*")");
    return QString::fromUtf8(svg).replace(family, R"(font-family="DejaVu Sans, Verdana, Arial, sans-serif")").toUtf8();
}

/// A canvas that is sized for its figure and never shown.
class Page {
public:
    explicit Page(const Figure& figure) {
        QFont font(QStringLiteral("DejaVu Sans"));
        font.setStyleHint(QFont::SansSerif);
        font.setPointSizeF(10.0 * kDotsPerInch / m_canvas.logicalDpiY());
        m_canvas.setFont(font);
        m_canvas.setFigure(figure, PlotTheme::forExport(), true);
        const int height = m_canvas.leastHeightAt(kPageWidth);
        m_size = {kPageWidth, height > 0 ? std::clamp(height, 280, kMostHeight) : kChartHeight};
        m_canvas.resize(m_size);
    }

    [[nodiscard]] QSize size() const { return m_size; }

    void paintOn(QPaintDevice& device, bool isVector) {
        QCPPainter painter(&device);
        painter.setMode(QCPPainter::pmVectorized, isVector);
        painter.setMode(QCPPainter::pmNonCosmetic);
        m_canvas.toPainter(&painter, m_size.width(), m_size.height());
    }

private:
    FigureCanvas m_canvas;
    QSize m_size;
};

} // namespace

std::optional<PlotFormat> plotFormatNamed(std::string_view name) {
    const auto* found = std::ranges::find(kPlotFormatNames, name);
    return found == kPlotFormatNames.end() ? std::nullopt
                                           : std::optional(static_cast<PlotFormat>(found - kPlotFormatNames.begin()));
}

QImage figureImage(const Figure& figure) {
    Page page(figure);
    QImage image(page.size() * kPngScale, QImage::Format_RGB32);
    image.setDevicePixelRatio(kPngScale);
    image.fill(Qt::white);
    page.paintOn(image, false);
    return image;
}

std::function<std::string()> renderFigure(const Figure& figure, PlotFormat format) {
    if (format == PlotFormat::Png) {
        return [image = figureImage(figure)] {
            QBuffer png;
            image.save(&png, "PNG");
            return png.data().toStdString();
        };
    }
    Page page(figure);
    const int resolution = QWidget().logicalDpiY(); // so that fonts keep the size that they were laid out with
    QBuffer file;
    file.open(QIODevice::WriteOnly);
    if (format == PlotFormat::Svg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&file);
        svg.setResolution(resolution);
        svg.setSize(page.size());
        svg.setViewBox(QRect({}, page.size()));
        svg.setTitle(qs(figure.name)); // Qt 6.4 does not escape the title, so it cannot hold a label
        svg.setDescription(QStringLiteral("Made with Quantloupe"));
        page.paintOn(svg, true);
    } else {
        QPdfWriter pdf(&file);
        pdf.setResolution(resolution);
        pdf.setTitle(plotText(figure.title));
        pdf.setCreator(QStringLiteral("Quantloupe"));
        pdf.setPageLayout({QPageSize(QSizeF(page.size()) / resolution, QPageSize::Inch, {}, QPageSize::ExactMatch),
                           QPageLayout::Portrait,
                           {}});
        page.paintOn(pdf, true);
    }
    return [bytes = file.data(), format] {
        return (format == PlotFormat::Svg ? withPortableFonts(bytes) : bytes).toStdString();
    };
}

} // namespace ql
