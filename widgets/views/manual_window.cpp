#include "widgets/views/manual_window.h"

#include "widgets/parts/controls.h"

#include <QDialog>
#include <QFile>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>
#include <QToolButton>

namespace ql {
namespace {

constexpr int kPageWidth = 900;

QUrl addressOf(const QString& page) {
    return {QStringLiteral("qrc:/manual/") + page};
}

class Browser final : public QTextBrowser {
public:
    Browser() {
        setObjectName("manual");
        setOpenLinks(false);
        document()->setDocumentMargin(16);
        connect(this, &QTextBrowser::sourceChanged, this, &Browser::styleTables);
        connect(this, &QTextBrowser::anchorClicked, this,
                [this](const QUrl& link) { follow(source().resolved(link)); });
    }

    QVariant loadResource(int type, const QUrl& name) override {
        if (type != QTextDocument::ImageResource)
            return QTextBrowser::loadResource(type, name);
        const QImage image(u':' + source().resolved(name).path());
        return image.isNull() ? image
                              : image.scaledToWidth(std::min(image.width(), kPageWidth - 80), Qt::SmoothTransformation);
    }

private:
    /// Qt gives Markdown's tables double lines and no padding.
    void styleTables() {
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            auto* table = qobject_cast<QTextTable*>(frame);
            if (table == nullptr)
                continue;
            QTextTableFormat format = table->format();
            format.setBorderCollapse(true);
            format.setBorderBrush(palette().mid());
            format.setCellPadding(4);
            format.setTopMargin(8);
            format.setBottomMargin(8);
            table->setFormat(format);
        }
    }
    /// Some links lead into the source code, which is not here.
    void follow(const QUrl& address) {
        if (address.scheme() != u"qrc" || !QFile::exists(u':' + address.path()))
            return;
        setSource(address.adjusted(QUrl::RemoveFragment));
        // Qt makes no anchors of Markdown's headings.
        static const QRegularExpression punctuation(R"([^\w -])");
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            if (block.blockFormat().headingLevel() > 0 &&
                block.text().toLower().remove(punctuation).replace(u' ', u'-') == address.fragment()) {
                moveCursor(QTextCursor::End); // so that the heading comes to rest at the top
                setTextCursor(QTextCursor(block));
                return;
            }
        }
    }
};

} // namespace

void showManual(QWidget* parent, const QString& page) {
    auto* window = new QDialog(parent);
    window->setAttribute(Qt::WA_DeleteOnClose);
    window->setWindowTitle(QObject::tr("Manual"));
    auto* browser = new Browser;
    QToolButton* back = makeButton("manualBack", QObject::tr("Back"));
    QToolButton* contents = makeButton("manualContents", QObject::tr("Contents"));
    back->setEnabled(false);
    QObject::connect(browser, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
    QObject::connect(back, &QToolButton::clicked, browser, &QTextBrowser::backward);
    QObject::connect(contents, &QToolButton::clicked, browser,
                     [browser] { browser->setSource(addressOf("README.md")); });
    fillWith(window, makeColumn({makeRow({back, contents, nullptr}), browser}), 6);
    browser->setSource(addressOf(page));
    window->resize(kPageWidth, parent->height() * 9 / 10);
    window->show();
}

} // namespace ql
