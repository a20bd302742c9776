#include "widgets/models/background.h"

#include "widgets/models/view_state.h"

namespace ql {

Background::Background(ViewState& state, QObject* parent) : QObject(parent) {
    connect(&m_lane, &Lane::busyChanged, this, &Background::startNext);
    connect(&m_lane, &Lane::failed, &state, &ViewState::failed);
    connect(&state, &ViewState::aboutToReset, this, &Background::drop);
}

void Background::drop() {
    m_next = nullptr;
    m_lane.stop();
}

void Background::request(Lane::Task task) {
    m_next = std::move(task);
    startNext();
}

void Background::startNext() {
    if (m_next && !m_lane.isBusy())
        m_lane.start(std::exchange(m_next, nullptr));
}

} // namespace ql
