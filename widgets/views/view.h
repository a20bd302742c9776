#pragma once

#include "widgets/models/background.h"
#include "widgets/models/view_state.h"

#include <QTimer>
#include <QWidget>

namespace ql {

/// A tab, or a part of one. It does no work while it is hidden, and once for any burst of changes.
class View : public QWidget {
    Q_OBJECT

public:
    explicit View(ViewState& state, QWidget* parent = nullptr);

protected:
    [[nodiscard]] ViewState& state() const { return m_state; }
    /// Shows the state. Never called while that is empty.
    virtual void refresh() = 0;
    /// Called at once when ids change their meaning, also while the view is hidden. It must drop every id, row and
    /// figure that it has of the old report.
    virtual void forgetReport();
    /// Called after refresh(), and when the selection alone has changed.
    virtual void showSelection() {}
    void requestRefresh();
    /// For what takes a pass over all tensors: see Background::run().
    template <class Make, class Show>
    void compute(Make make, Show show) {
        m_background.run([scene = m_state.scene(), make = std::move(make)] { return make(scene); }, std::move(show));
    }

    void showEvent(QShowEvent* event) override;

private:
    void catchUp();

    ViewState& m_state;
    Background m_background{m_state, this};
    QTimer m_timer;
    bool m_isStale = true;
};

} // namespace ql
