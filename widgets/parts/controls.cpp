#include "widgets/parts/controls.h"

#include "widgets/qt_text.h"

#include <QHelpEvent>
#include <QLineEdit>
#include <QMenu>
#include <QSplitter>
#include <QStylePainter>
#include <QToolButton>
#include <QToolTip>

namespace ql {

ElidedLabel::ElidedLabel(const QString& text, QWidget* parent) : QLabel(parent) {
    setTextFormat(Qt::PlainText);
    setText(text);
}

ElidedLabel* ElidedLabel::bold() {
    emphasized(this);
    return this;
}

ElidedLabel* ElidedLabel::faint() {
    setForegroundRole(QPalette::PlaceholderText);
    return this;
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    QStylePainter(this).drawItemText(
        contentsRect(), static_cast<int>(alignment().toInt()) | Qt::TextSingleLine, palette(), isEnabled(),
        fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width() + 1), foregroundRole());
}

bool ElidedLabel::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !toolTip().isEmpty() || sizeHint().width() <= width())
        return QLabel::event(event);
    QToolTip::showText(dynamic_cast<QHelpEvent&>(*event).globalPos(), plainToolTip(text()), this);
    return true;
}

QLabel* makeParagraph(const QString& text) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setMinimumWidth(40);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QLabel* emphasized(QLabel* label, double scale) {
    QFont face = label->font();
    face.setBold(true);
    face.setPointSizeF(face.pointSizeF() * scale);
    label->setFont(face);
    return label;
}

QLineEdit* makeFilterBox(const QString& name, const QString& placeholder) {
    auto* box = new QLineEdit;
    box->setObjectName(name);
    box->setPlaceholderText(placeholder);
    box->setClearButtonEnabled(true);
    box->setToolTip(QObject::tr("Keeps what holds every word that you type"));
    return box;
}

QToolButton* makeButton(const QString& name, const QString& text, const QString& toolTip) {
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setText(text);
    button->setToolTip(toolTip);
    button->setAutoRaise(true);
    return button;
}

QToolButton* makeMenuButton(const QString& name, const QString& text, QMenu* menu) {
    QToolButton* button = makeButton(name, text);
    button->setPopupMode(QToolButton::InstantPopup);
    menu->setParent(button, menu->windowFlags());
    button->setMenu(menu);
    return button;
}

QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& panes,
                        const QList<int>& shares) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setChildrenCollapsible(false);
    splitter->setHandleWidth(6);
    QList<int> sizes;
    for (qsizetype i = 0; i < panes.size(); ++i) {
        splitter->addWidget(panes[i]);
        sizes.append(shares[i] * 100); // larger than any pane's minimum, so that only the proportions count
    }
    splitter->setSizes(sizes);
    return splitter;
}

QWidget* makeRow(const QList<QWidget*>& items) {
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    for (QWidget* item : items) {
        if (item != nullptr)
            layout->addWidget(item);
        else
            layout->addStretch();
    }
    return row;
}

QWidget* makeColumn(const QList<QWidget*>& items, int spacing) {
    auto* column = new QWidget;
    auto* layout = new QVBoxLayout(column);
    layout->setContentsMargins({});
    layout->setSpacing(spacing);
    for (QWidget* item : items)
        layout->addWidget(item, item == items.back() ? 1 : 0);
    return column;
}

QWidget* makeTitled(ElidedLabel* title, QWidget* content) {
    QToolButton sample;
    sample.setText(QStringLiteral("X"));
    title->bold()->setFixedHeight(sample.sizeHint().height());
    return makeColumn({title, content}, 1);
}

void clearLayout(QLayout& layout) {
    while (const std::unique_ptr<QLayoutItem> old{layout.takeAt(0)}) {
        old->widget()->hide();
        old->widget()->deleteLater();
    }
}

void fillWith(QWidget* widget, QWidget* content, int margin) {
    auto* layout = new QVBoxLayout(widget);
    layout->setContentsMargins(margin, margin, margin, margin);
    layout->addWidget(content);
}

} // namespace ql
