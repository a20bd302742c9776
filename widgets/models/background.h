#pragma once

#include "widgets/models/lane.h"

namespace ql {

class ViewState;

/// Does a view's passes over a whole report off the GUI thread, one at a time. Of the requests that come in the
/// meantime only the newest is kept, so that a stream of changes neither piles up nor keeps every answer from arriving.
/// Nothing is answered after the report has been reset.
class Background : public QObject {
    Q_OBJECT

public:
    Background(ViewState& state, QObject* parent);

    /// `make` runs on another thread, and so must own all that it reads. `show` gets its result on the GUI thread.
    template <class Make, class Show>
    void run(Make make, Show show) {
        request([make = std::move(make), show = std::move(show)](const std::stop_token& /*stop*/) {
            return [show, result = std::make_shared<decltype(make())>(make())] { show(std::move(*result)); };
        });
    }
    /// Drops the answers to all requests so far.
    void drop();
    [[nodiscard]] bool isBusy() const { return m_lane.isBusy() || m_next; }

private:
    void request(Lane::Task task);
    void startNext();

    Lane::Task m_next;
    Lane m_lane;
};

} // namespace ql
