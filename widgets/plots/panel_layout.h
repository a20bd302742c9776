#pragma once

#include "widgets/plots/colors.h"

#include <qcustomplot.h>

namespace ql {

/// Holds an axis rect for each panel of a figure, puts them where placePanels() says, and writes their titles.
class PanelLayout : public QCPLayoutInset {
public:
    /// `figure` and `theme` must outlive it.
    PanelLayout(const Figure& figure, const PlotTheme& theme, int leastRowHeight)
        : m_figure(figure), m_theme(theme), m_leastRowHeight(leastRowHeight) {}

    /// In the order of the panels. It takes ownership.
    void addArea(QCPAxisRect* area);
    void updateLayout() override;

protected:
    void draw(QCPPainter* painter) override;

private:
    const Figure& m_figure;
    const PlotTheme& m_theme;
    int m_leastRowHeight;
    std::vector<QCPAxisRect*> m_areas;
    std::vector<int> m_titleEnds; ///< how far to the right each title may reach
};

} // namespace ql
