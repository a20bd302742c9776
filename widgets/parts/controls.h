#pragma once

#include <QBoxLayout>
#include <QLabel>

class QLineEdit;
class QMenu;
class QSplitter;
class QToolButton;

// Small widgets and layouts that every view uses.
namespace ql {

/// One line of plain text, cut to its width. The tooltip has all of it.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const QString& text = {}, QWidget* parent = nullptr);

    ElidedLabel* bold();
    ElidedLabel* faint();
    [[nodiscard]] QSize minimumSizeHint() const override { return {20, QLabel::minimumSizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;
};

/// Wrapping plain text that can be selected.
QLabel* makeParagraph(const QString& text = {});
/// Makes it bold, and larger by `scale`.
QLabel* emphasized(QLabel* label, double scale = 1);
QLineEdit* makeFilterBox(const QString& name, const QString& placeholder);
QToolButton* makeButton(const QString& name, const QString& text, const QString& toolTip = {});
QToolButton* makeMenuButton(const QString& name, const QString& text, QMenu* menu);
/// Its sizes are remembered under `name`. `shares` are the initial proportions.
QSplitter* makeSplitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& panes,
                        const QList<int>& shares);

/// A null item is a stretch.
QWidget* makeRow(const QList<QWidget*>& items);
/// The last item takes the spare height.
QWidget* makeColumn(const QList<QWidget*>& items, int spacing = 4);
/// `content` under a bold heading, as high as a plot's.
QWidget* makeTitled(ElidedLabel* title, QWidget* content);
/// Removes its widgets, also from within a signal of one of them.
void clearLayout(QLayout& layout);
/// Makes `content` fill `widget`.
void fillWith(QWidget* widget, QWidget* content, int margin = 0);

} // namespace ql
