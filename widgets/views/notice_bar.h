#pragma once

#include <QSet>
#include <QWidget>

#include <functional>

namespace ql {

struct Notice {
    struct Action {
        QString caption;
        std::function<void()> run;
    };

    bool isError = false;
    QString text;
    std::vector<Action> actions;
};

/// Errors and next steps, in place. Each can be closed.
class NoticeBar : public QWidget {
    Q_OBJECT

public:
    explicit NoticeBar(QWidget* parent = nullptr);

    void setNotices(const std::vector<Notice>& notices);
    /// Lets notices that were closed show again.
    void forgetClosed() { m_closed.clear(); }

private:
    QWidget* makeBanner(const Notice& notice);

    QStringList m_shown;
    QSet<QString> m_closed;
};

} // namespace ql
