#pragma once

#include "widgets/plots/cell_layers.h"

namespace ql {

/// The one renderer of figures, for the window and for files.
class FigureCanvas : public QCustomPlot {
public:
    explicit FigureCanvas(QWidget* parent = nullptr);

    /// Call replot() afterwards. Exports have titles; in the window the frame around the plot has them.
    void setFigure(Figure figure, const PlotTheme& theme, bool withTitles);
    void setHighlight(const Highlight& highlight) { m_highlight = highlight; }
    /// Makes the areas' positions valid before the first replot of a figure.
    void ensureLayout();
    /// Gives every panel these ranges.
    void setRanges(Range x, Range y);

    [[nodiscard]] const Figure& figure() const { return m_figure; }
    [[nodiscard]] const Highlight& highlight() const { return m_highlight; }
    [[nodiscard]] QCPAxisRect& areaOf(size_t panel) const { return *m_areas.at(panel); }
    /// The height at which each row of a heatmap is `rowHeight` high; 0 for other figures.
    [[nodiscard]] int heightForRows(int rowHeight) const;

protected:
    void updateLayout() override;

private:
    QCPTextElement* makeText(std::string_view text, bool isBold, double scale);
    void addPanels(QCPLayoutGrid& body);
    QCPAxisRect* makeArea(const Panel& panel);
    void addSeries(QCPAxisRect& area, const Panel& panel, const Series& series);

    QCPColorScale* makeColorBar(const ColorScale& scale);
    [[nodiscard]] int marginsOf(const Panel& panel) const;

    Figure m_figure;
    PlotTheme m_theme;
    std::optional<ColorMap> m_colors;
    Highlight m_highlight;
    QCPLayoutGrid* m_body = nullptr;
    int m_titleRows = 0;
    bool m_isLaidOut = false;
    std::vector<QCPAxisRect*> m_areas;
    /// Titles with their whole text, to be cut to the room that they get.
    std::vector<std::pair<QCPTextElement*, QString>> m_texts;
    /// Layers and margin groups, which QCustomPlot's layout does not own.
    std::vector<std::unique_ptr<QObject>> m_owned;
};

} // namespace ql
