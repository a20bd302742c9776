#include "widgets/views/view.h"

#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"

namespace ql {

View::View(ViewState& state, QWidget* parent) : QWidget(parent), m_state(state) {
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &View::catchUp);
    connect(&state, &ViewState::reportReset, this, &View::forgetReport);
    connect(&state, &ViewState::changed, this, &View::requestRefresh);
    connect(&state, &ViewState::selectionChanged, this, [this] { m_timer.start(); });
}

// Lists and plots are where a view's ids meet the user, so one that has emptied them cannot be made to use any.
void View::forgetReport() {
    for (const ListView* list : findChildren<ListView*>())
        list->rows().clearRows();
    for (PlotPanel* plot : findChildren<PlotPanel*>())
        plot->setFigure({});
}

void View::requestRefresh() {
    m_isStale = true;
    m_timer.start();
}

void View::showEvent(QShowEvent* /*event*/) {
    catchUp();
}

void View::catchUp() {
    if (!isVisible() || m_state.isEmpty())
        return;
    m_timer.stop();
    if (std::exchange(m_isStale, false))
        refresh();
    showSelection();
}

} // namespace ql
