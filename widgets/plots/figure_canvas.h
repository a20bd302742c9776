#pragma once

#include "widgets/plots/cell_layers.h"

#include <memory>

namespace ql {

class WrappingElement;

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
    /// The least height at which the figure can be read at this width; 0 for a chart, which takes any.
    [[nodiscard]] int leastHeightAt(int width) const;

protected:
    void updateLayout() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QCPLayoutElement* makePanels();
    QCPAxisRect* makeArea(const Panel& panel);
    void addColorBar(QCPLayoutGrid& beside, const ColorScale& scale);
    [[nodiscard]] int colorBarWidth() const;

    Figure m_figure;
    PlotTheme m_theme;
    std::optional<ColorMap> m_colors;
    Highlight m_highlight;
    int m_leastRowHeight = 0;
    bool m_isLaidOut = false;
    std::vector<QCPAxisRect*> m_areas;
    /// The titles and the key.
    std::vector<const WrappingElement*> m_texts;
    /// Layers and margin groups, which QCustomPlot's layout does not own.
    std::vector<std::unique_ptr<QObject>> m_owned;
};

} // namespace ql
