#include "widgets/models/lane.h"

#include "engine/core/error.h"
#include "engine/core/system.h"
#include "widgets/qt_text.h"

namespace ql {

Lane::~Lane() {
    m_stop.request_stop();
    waitForJobs();
}

void Lane::start(Task task) {
    ++m_unanswered;
    m_pool.start([this, stop = m_stop.get_token(), task = std::move(task)] {
        lowerThreadPriority(); // the engine takes every core, and the window must not wait for one
        // Stopping happens on the GUI thread too, so that the check there cannot miss it.
        const auto answer = [this, stop, action = attempt(task, stop)] {
            if (stop.stop_requested())
                return;
            --m_unanswered;
            if (action)
                action();
            Q_EMIT busyChanged();
        };
        QMetaObject::invokeMethod(this, answer, Qt::QueuedConnection);
    });
    Q_EMIT busyChanged();
}

std::function<void()> Lane::attempt(const Task& task, const std::stop_token& stop) {
    try {
        throwIfCancelled(stop);
        return task(stop);
    } catch (const Cancelled&) {
        return {};
    } catch (const std::bad_alloc&) {
        return [this] { Q_EMIT failed(tr("There is not enough memory.")); };
    } catch (const std::exception& error) {
        return [this, message = qs(error.what())] { Q_EMIT failed(message); };
    }
}

void Lane::restart(Task task) {
    stop();
    start(std::move(task));
}

void Lane::stop() {
    std::exchange(m_stop, {}).request_stop();
    if (std::exchange(m_unanswered, 0) > 0)
        Q_EMIT busyChanged();
}

} // namespace ql
