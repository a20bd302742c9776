#include "widgets/views/start_page.h"

#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"

#include <QDir>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>

namespace ql {

StartPage::StartPage(QWidget* parent)
    : QWidget(parent), m_recent(new ListView("recent")),
      m_recentPane(makeTitled(new ElidedLabel(tr("Recent")), m_recent)) {
    auto* icon = new QLabel;
    icon->setPixmap(QIcon(":/icons/quantloupe.svg").pixmap(QSize(72, 72), 2));
    auto* title = new QLabel(tr("Drop a quantized model here"));
    QFont large = title->font();
    large.setPointSizeF(large.pointSizeF() * 1.8);
    title->setFont(large);
    QLabel* pitch =
        makeParagraph(tr("See what the quantizer did to each layer. Add the original to see the error of "
                         "every weight, or open a folder of quantizations to see which are worth their size."));
    pitch->setForegroundRole(QPalette::PlaceholderText);
    for (QLabel* label : {icon, title, pitch})
        label->setAlignment(Qt::AlignCenter);

    const auto button = [this](const QString& name, const QString& caption, const std::function<void()>& action) {
        auto* made = new QPushButton(caption);
        made->setObjectName(name);
        made->setMinimumHeight(2 * fontMetrics().height() + 2);
        connect(made, &QPushButton::clicked, this, action);
        return made;
    };
    QWidget* buttons = makeRow({button("open", tr("Open a file or folder…"), [this] { Q_EMIT browseRequested(); }),
                                button("openDemo", tr("Try the demo"), [this] { Q_EMIT demoRequested(); })});
    auto* path = new QLineEdit;
    path->setObjectName("pathBox");
    path->setPlaceholderText(tr("Or type a path, or a repo id in your Hugging Face cache, and press Enter"));
    connect(path, &QLineEdit::returnPressed, this, [this, path] {
        QString text = path->text().trimmed();
        if (text.startsWith(u"~/"))
            text.replace(0, 1, QDir::homePath());
        if (!text.isEmpty())
            Q_EMIT pathEntered(text.toStdString());
    });
    m_recent->horizontalHeader()->hide();
    m_recent->viewport()->setCursor(Qt::PointingHandCursor);
    for (const auto signal : {&ListView::rowClicked, &ListView::rowOpened})
        connect(m_recent, signal, this,
                [this](size_t row) { Q_EMIT recentChosen(m_items.value(static_cast<qsizetype>(row))); });

    QWidget* column = makeColumn({icon, title, pitch, buttons, path, m_recentPane}, 12);
    column->setFixedWidth(fontMetrics().averageCharWidth() * 84);
    auto* page = new QVBoxLayout(this);
    page->addStretch(2);
    page->addWidget(makeRow({nullptr, column, nullptr}));
    page->addStretch(3);
}

void StartPage::setRecent(const QList<RecentItem>& items) {
    m_items = items;
    m_recent->rows().setRows({{}}, static_cast<size_t>(items.size()), [items](size_t row, int /*column*/) {
        const RecentItem& item = items[static_cast<qsizetype>(row)];
        return ListCell{.text = item.title, .toolTip = item.paths.join(u'\n').trimmed()};
    });
    m_recent->fitHeightToRows(8);
    m_recentPane->setVisible(!items.isEmpty());
}

} // namespace ql
