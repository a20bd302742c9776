#include "widgets/views/notice_bar.h"

#include "widgets/parts/controls.h"
#include "widgets/plots/colors.h"
#include "widgets/qt_text.h"

#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace ql {
namespace {

class Banner final : public QWidget {
public:
    explicit Banner(bool isError) : m_isError(isError) {}

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        QColor color = m_isError ? PlotTheme::of(palette()).ink(Ink::Worse) : palette().color(QPalette::Highlight);
        painter.fillRect(0, 0, 3, height(), color);
        color.setAlphaF(0.14F);
        painter.fillRect(rect(), color);
    }

private:
    bool m_isError;
};

} // namespace

NoticeBar::NoticeBar(QWidget* parent) : QWidget(parent) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(3);
    hide();
}

void NoticeBar::setNotices(const std::vector<Notice>& notices) {
    QStringList texts;
    for (const Notice& notice : notices) {
        if (!m_closed.contains(notice.text))
            texts << notice.text;
    }
    if (std::exchange(m_shown, texts) == texts)
        return;
    clearLayout(*layout());
    for (const Notice& notice : notices) {
        if (texts.contains(notice.text))
            layout()->addWidget(makeBanner(notice));
    }
    setVisible(!texts.isEmpty());
}

QWidget* NoticeBar::makeBanner(const Notice& notice) {
    constexpr qsizetype kLongest = 600;
    auto* banner = new Banner(notice.isError);
    auto* row = new QHBoxLayout(banner);
    row->setContentsMargins(10, 2, 2, 2);
    QLabel* text = makeParagraph(notice.text.left(kLongest));
    text->setObjectName("noticeText");
    row->addWidget(text, 1);

    for (const Notice::Action& action : notice.actions) {
        auto* button = new QPushButton(plainCaption(action.caption));
        connect(button, &QPushButton::clicked, this, action.run);
        row->addWidget(button);
    }
    QToolButton* close = makeButton("closeNotice", QStringLiteral("×"), tr("Close"));
    connect(close, &QToolButton::clicked, this, [this, banner, key = notice.text] {
        m_closed.insert(key);
        m_shown.removeAll(key);
        banner->hide();
        setVisible(!m_shown.isEmpty());
    });
    row->addWidget(close);
    return banner;
}

} // namespace ql
