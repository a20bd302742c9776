#include "widgets/plots/figure_export.h"

#include "widgets/plots/figure_canvas.h"
#include "widgets/qt_text.h"

#include <QPdfWriter>
#include <QPicture>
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

/// A ladder of many files needs a line for the name of each.
int chartHeightOf(const Figure& figure) {
    constexpr int kHeightPerName = 22;
    int names = 0;
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series)
            names += series.labels == Series::Labels::EveryPoint ? static_cast<int>(series.x.size()) : 0;
    }
    return std::clamp(names * kHeightPerName, kChartHeight, kMostHeight);
}

/// A canvas that is sized for its figure and never shown.
class Page {
public:
    explicit Page(Figure figure) {
        QFont font(QStringLiteral("DejaVu Sans"));
        font.setStyleHint(QFont::SansSerif);
        font.setPointSizeF(10.0 * kDotsPerInch / m_canvas.logicalDpiY());
        m_canvas.setFont(font);
        m_canvas.setFigure(std::move(figure), PlotTheme::forExport(), true);
        const int height = m_canvas.leastHeightAt(kPageWidth);
        m_size = {kPageWidth, height > 0 ? std::clamp(height, 280, kMostHeight) : chartHeightOf(m_canvas.figure())};
        m_canvas.resize(m_size);
    }

    [[nodiscard]] QSize size() const { return m_size; }

    [[nodiscard]] const Figure& figure() const { return m_canvas.figure(); }

    /// Paints it as far as the GUI thread has to. The result finishes the image, on any thread.
    std::function<QImage()> startImage() {
        QImage blank(m_size * kPngScale, QImage::Format_RGB32);
        blank.setDevicePixelRatio(kPngScale);
        // Cells are quicker to paint than to record, and smooth lines far slower.
        if (figure().scale) {
            paintOn(blank, false);
            return [blank] { return blank; };
        }
        QPicture picture;
        paintOn(picture, false);
        return [image = std::move(blank), picture]() mutable {
            QPainter(&image).drawPicture(0, 0, picture);
            return image;
        };
    }

    void paintOn(QPaintDevice& device, bool isVector) {
        QCPPainter painter(&device);

        painter.setMode(QCPPainter::pmVectorized, isVector);
        painter.setMode(QCPPainter::pmNonCosmetic);
        m_canvas.toPainter(&painter, m_size.width(), m_size.height());
    }

    Page(const Page&) = delete;
    Page& operator=(const Page&) = delete;
    ~Page() { m_canvas.setFigure({}, PlotTheme::forExport(), false); } // which frees the figure on another thread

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

QImage figureImage(Figure figure) {
    return Page(std::move(figure)).startImage()();
}

std::function<std::string()> renderFigure(Figure figure, PlotFormat format) {
    Page page(std::move(figure));
    if (format == PlotFormat::Png) {
        return [finishImage = page.startImage()] {
            QBuffer png;
            finishImage().save(&png, "PNG");
            return png.data().toStdString();
        };
    }
    const int resolution = QWidget().logicalDpiY(); // so that fonts keep the size that they were laid out with
    QBuffer file;
    file.open(QIODevice::WriteOnly);
    if (format == PlotFormat::Svg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&file);
        svg.setResolution(resolution);
        svg.setSize(page.size());
        svg.setViewBox(QRect({}, page.size()));
        svg.setTitle(qs(page.figure().name)); // Qt 6.4 does not escape the title, so it cannot hold a label
        svg.setDescription(QStringLiteral("Made with Quantloupe"));
        page.paintOn(svg, true);
    } else {
        QPdfWriter pdf(&file);
        pdf.setResolution(resolution);
        pdf.setTitle(plotText(page.figure().title));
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
