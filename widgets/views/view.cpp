#include "widgets/views/view.h"

namespace ql {

View::View(ViewState& state, QWidget* parent) : QWidget(parent), m_state(state) {
    m_timer.setSingleShot(true);
    connect(&m_timer, &QTimer::timeout, this, &View::catchUp);
    connect(&state, &ViewState::changed, this, &View::requestRefresh);
    connect(&state, &ViewState::selectionChanged, this, [this] { m_timer.start(); });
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
