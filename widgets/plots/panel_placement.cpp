#include "widgets/plots/panel_placement.h"

#include "widgets/qt_text.h"

#include <QtMath>

namespace ql {
namespace {

constexpr int kGap = 10;

/// A sheet of hundreds of experts has thin rows.
double rowsOf(const Panel& panel) {
    const auto rows = static_cast<double>(panel.y.labels.size());
    return panel.y.needsEveryLabel ? rows : std::max(std::min(rows, 8.0), rows / 10);
}

/// Heatmaps that stand side by side within one column of panels.
struct Shelf {
    struct Slot {
        size_t sheet;
        int left;
        int width;
    };

    std::vector<Slot> sheets;
    double rows = 0;
    int footer = 0; ///< for the axis beneath
};

/// Every column of panels has the same sheets, so they are all laid out like the first.
class HeatmapPlacer {
public:
    HeatmapPlacer(const Figure& figure, const QFontMetrics& metrics, int width)
        : m_metrics(metrics), m_columns(figure.columnCount()),
          m_sheets(std::span(figure.panels).first(figure.panels.size() / static_cast<size_t>(m_columns))),
          m_titleHeight(figure.panels.front().title.empty() ? 2 : titleHeight(metrics)) {
        for (const Panel& sheet : m_sheets) {
            m_labelWidths.push_back(labelWidthOf(sheet));
            m_mostCells = std::max(m_mostCells, static_cast<int>(sheet.x.labels.size()));
        }
        m_gutter = std::ranges::max(m_labelWidths);
        constexpr int kMostAcross = 4;
        constexpr int kLeastCellWidth = 5;
        const int leastColumnWidth =
            std::clamp(kLeastCellWidth * m_mostCells, 9 * metrics.height(), 16 * metrics.height());
        const int fitting = std::clamp((width - m_gutter) / (leastColumnWidth + kGap), 2, kMostAcross);
        m_across = std::min(m_columns, fitting);
        m_columnWidth = std::max(1, (width - m_gutter) / m_across - kGap);
    }

    [[nodiscard]] Placement place(int roomHeight, int leastRowHeight) const {
        // Cells are as wide as they can be, and get narrower only if that saves scrolling.
        const double widest = static_cast<double>(m_columnWidth) / m_mostCells;
        std::vector<Shelf> shelves = shelve(widest);
        for (int cellWidth = qFloor(widest); cellWidth >= readableWidth(); cellWidth -= 4) {
            if (heightOf(shelves, leastRowHeight) <= roomHeight)
                break;
            if (std::vector<Shelf> tighter = shelve(cellWidth); tighter.size() < shelves.size())
                shelves = std::move(tighter);
        }
        const double heightPerRowHeight = heightOf(shelves, 1) - heightOf(shelves, 0);
        const double stretched = (roomHeight - heightOf(shelves, 0)) / heightPerRowHeight;
        const double rowHeight = std::max<double>(leastRowHeight, std::min(stretched, 2.6 * m_metrics.height()));

        Placement placement{std::vector<PanelPlace>(m_sheets.size() * static_cast<size_t>(m_columns)),
                            qCeil(heightOf(shelves, leastRowHeight))};
        const double lineHeight = heightOf(shelves, rowHeight) / lineCount();
        for (int column = 0; column < m_columns; ++column) {
            const int line = column / m_across;
            const int left = m_gutter + column % m_across * (m_columnWidth + kGap);
            double top = line * lineHeight + m_titleHeight;
            for (const Shelf& shelf : shelves) {
                for (const auto& [sheet, offset, width] : shelf.sheets) {
                    placement.panels[static_cast<size_t>(column) * m_sheets.size() + sheet] = {
                        .rect = QRect(left + offset, qRound(top), width, qRound(rowsOf(m_sheets[sheet]) * rowHeight)),
                        .titleWidth = m_columnWidth + kGap - 2,
                        .namesItsRows = column % m_across == 0 || offset > 0};
                }
                top += shelf.rows * rowHeight + shelf.footer;
            }
        }
        return placement;
    }

private:
    /// Of a cell that has room for its number.
    [[nodiscard]] int readableWidth() const { return m_metrics.horizontalAdvance(QStringLiteral("00.00")) + 8; }
    [[nodiscard]] int lineCount() const { return (m_columns + m_across - 1) / m_across; }

    [[nodiscard]] int labelWidthOf(const Panel& sheet) const {
        int widest = 0;
        // Of numbers, the last is the widest.
        for (const std::string& label :
             std::span(sheet.y.labels).last(sheet.y.needsEveryLabel ? sheet.y.labels.size() : 1))
            widest = std::max(widest, m_metrics.horizontalAdvance(plotText(label)));
        return std::min(widest, kWidestRowLabel) + kGap + (sheet.y.title.empty() ? 0 : m_metrics.height() + 4);
    }

    [[nodiscard]] std::vector<Shelf> shelve(double cellWidth) const {
        std::vector<Shelf> shelves;
        int used = 0;
        for (size_t index = 0; index < m_sheets.size(); ++index) {
            const Panel& sheet = m_sheets[index];
            // The title stands centred beneath the cells, and must not run into a neighbour.
            const int wanted = std::max({qRound(cellWidth * static_cast<double>(sheet.x.labels.size())),
                                         readableWidth(), m_metrics.horizontalAdvance(plotText(sheet.x.title))});
            const int width = std::min(wanted, m_columnWidth);
            int left = used + kGap + m_labelWidths[index];
            if (shelves.empty() || left + width > m_columnWidth) {
                shelves.emplace_back();
                left = 0;
            }
            Shelf& shelf = shelves.back();
            shelf.sheets.push_back({index, left, width});
            shelf.rows = std::max(shelf.rows, rowsOf(sheet));
            shelf.footer = std::max(shelf.footer, sheet.x.title.empty() ? kGap : 2 * m_metrics.height() + 12);
            used = left + width;
        }
        return shelves;
    }

    [[nodiscard]] double heightOf(const std::vector<Shelf>& shelves, double rowHeight) const {
        double ofOneLine = m_titleHeight + (lineCount() > 1 ? kGap : 0);
        for (const Shelf& shelf : shelves)
            ofOneLine += shelf.rows * rowHeight + shelf.footer;
        return lineCount() * ofOneLine;
    }

    QFontMetrics m_metrics;
    int m_columns;
    std::span<const Panel> m_sheets;
    int m_titleHeight;
    std::vector<int> m_labelWidths;
    int m_mostCells = 1;
    int m_gutter = 0; ///< for the labels of the rows at the far left
    int m_across = 1;
    int m_columnWidth = 1;
};

Placement placeCharts(const Figure& figure, const QFontMetrics& metrics, QSize room) {
    constexpr int kMostAcross = 3;
    const int charts = static_cast<int>(figure.panels.size());
    const int across = charts == 4 ? 2 : std::min(charts, kMostAcross);
    const int lines = (charts + across - 1) / across;
    Placement placement{.height = lines > 1 ? lines * 13 * metrics.height() : 0};
    const QSize size(room.width() / across, std::max(room.height(), placement.height) / lines);
    for (int chart = 0; chart < charts; ++chart) {
        const QPoint corner(chart % across * size.width(), chart / across * size.height());
        placement.panels.push_back(
            {.rect = {corner, size}, .titleWidth = size.width(), .namesItsRows = corner.x() == 0});
    }
    return placement;
}

} // namespace

Placement placePanels(const Figure& figure, const QFontMetrics& metrics, QSize room, int leastRowHeight) {
    if (figure.panels.front().grid.empty())
        return placeCharts(figure, metrics, room);
    return HeatmapPlacer(figure, metrics, room.width()).place(room.height(), leastRowHeight);
}

} // namespace ql
