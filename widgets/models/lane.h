#pragma once

#include <QObject>
#include <QThreadPool>

#include <functional>
#include <stop_token>

namespace ql {

/// One thread that runs jobs in order, and answers on the GUI thread, from which all of it is called. Destroying it
/// stops and joins its work.
class Lane : public QObject {
    Q_OBJECT

public:
    /// Runs on the lane, and returns what to do on the GUI thread.
    using Task = std::function<std::function<void()>(const std::stop_token&)>;

    Lane() { m_pool.setMaxThreadCount(1); }
    ~Lane() override;
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;

    /// After the jobs so far.
    void start(Task task);
    /// In their place.
    void restart(Task task);
    /// Stops the jobs so far and drops their answers, without waiting for them.
    void stop();
    void waitForJobs() { m_pool.waitForDone(); }
    /// Some job has neither answered nor been stopped.
    [[nodiscard]] bool isBusy() const { return m_unanswered > 0; }

Q_SIGNALS:
    void busyChanged();
    /// A job has thrown, and so has ended.
    void failed(const QString& message);

private:
    std::function<void()> attempt(const Task& task, const std::stop_token& stop);

    size_t m_unanswered = 0;
    std::stop_source m_stop;
    QThreadPool m_pool;
};

} // namespace ql
