#pragma once

#include "widgets/models/view_state.h"

#include <QTimer>
#include <QWidget>

namespace ql {

/// A tab. It does no work while it is hidden, and once for any burst of changes.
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

    void showEvent(QShowEvent* event) override;

private:
    void catchUp();

    ViewState& m_state;
    QTimer m_timer;
    bool m_isStale = true;
};

} // namespace ql
