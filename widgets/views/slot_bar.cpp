#include "widgets/views/slot_bar.h"

#include "engine/core/text.h"
#include "engine/report/model_facts.h"
#include "widgets/parts/controls.h"
#include "widgets/plots/colors.h"
#include "widgets/qt_text.h"

#include <QDragEnterEvent>
#include <QGridLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace ql {
namespace {

QString roleName(Slot slot) {
    return slot == kReferenceSlot ? QObject::tr("Reference") : slot == kSlotA ? "A" : "B";
}

QString invitationOf(Slot slot) {
    return slot == kReferenceSlot ? QObject::tr("Add the original…")
           : slot == kSlotA       ? QObject::tr("Add a quantization…")
                                  : QObject::tr("Add a second quantization…");
}

} // namespace

class SlotBar::Card : public QWidget {
public:
    Card(SlotBar& bar, Slot slot)
        : m_bar(bar), m_slot(slot), m_label(new QLineEdit), m_facts(new ElidedLabel),
          m_add(new QPushButton(invitationOf(slot))) {
        setObjectName("slot" + roleName(slot));
        setAcceptDrops(true);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        setFixedHeight(2 * fontMetrics().height() + 16);
        m_label->setObjectName("label");
        m_label->setFrame(false);
        m_label->setToolTip(tr("The name in plots and exports. Click to change it."));
        m_label->setFocusPolicy(Qt::ClickFocus);
        m_facts->setObjectName("facts");
        m_facts->setContentsMargins(2, 0, 0, 0);
        m_add->setFlat(true);
        m_add->setToolTip(tr("Choose a file or a folder, or drop one here"));
        auto* menu = new QMenu;
        m_facts->faint();
        // The label shares its line with the role, and the facts theirs with the menu.
        auto* grid = new QGridLayout(this);
        grid->setContentsMargins(10, 2, 2, 2);
        grid->setSpacing(0);
        grid->addWidget(emphasized(new QLabel(roleName(slot) + u' ')), 0, 0);
        grid->addWidget(m_label, 0, 1, 1, 2);
        grid->addWidget(m_facts, 1, 0, 1, 2);
        grid->addWidget(m_add, 0, 1, 2, 1);
        grid->addWidget(makeMenuButton("menu", QStringLiteral("⋯"), menu), 1, 2);
        grid->setColumnStretch(1, 1);

        connect(m_add, &QPushButton::clicked, this, [this] { m_bar.browse(m_slot); });
        connect(m_label, &QLineEdit::editingFinished, this, [this] {
            if (m_label->isModified()) {
                m_label->setModified(false);
                Q_EMIT m_bar.relabelled(m_slot, m_label->text().trimmed());
            }
        });
        connect(menu, &QMenu::aboutToShow, this, [this, menu] {
            menu->clear();
            m_bar.addBrowseAction(*menu, m_slot, m_label->isHidden() ? tr("&Add…") : tr("Re&place…"));
            if (!m_label->isHidden())
                m_bar.addRoleActions(*menu, m_slot);
        });
    }

    void setModel(const ModelInfo* model) {
        m_label->setVisible(model != nullptr);
        m_facts->setVisible(model != nullptr);
        m_add->setVisible(model == nullptr);
        update();
        if (model == nullptr)
            return;
        m_label->setText(qs(model->label));
        m_label->setCursorPosition(0);
        m_allFacts = briefFactsOf(*model);
        m_facts->setToolTip(plainToolTip(qs(join(m_allFacts, " · "))));
        showFactsThatFit();
    }

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { showFactsThatFit(); }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const bool isEmpty = m_label->isHidden();
        painter.setPen(QPen(palette().color(QPalette::Mid), 1, isEmpty ? Qt::DashLine : Qt::SolidLine));
        painter.setBrush(isEmpty ? Qt::NoBrush : palette().base());
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4);
        // In the colour that the model has in plots.
        if (!isEmpty)
            painter.fillRect(
                1, 3, 4, height() - 6,
                PlotTheme::of(palette()).ink(m_slot == kReferenceSlot ? Ink::Neutral : inkOfSlot(m_slot - kSlotA)));
    }

    void dragEnterEvent(QDragEnterEvent* event) override { event->setAccepted(droppedPaths(*event).size() == 1); }
    void dropEvent(QDropEvent* event) override { Q_EMIT m_bar.chosen(m_slot, droppedPaths(*event).front()); }

private:
    /// The name of a type can be long, and goes first rather than the numbers.
    void showFactsThatFit() {
        const int room = width() - 4 * fontMetrics().height();
        std::span facts(m_allFacts);
        while (facts.size() > 1 && fontMetrics().horizontalAdvance(qs(join(facts, " · "))) > room)
            facts = facts.subspan(1);
        m_facts->setText(qs(join(facts, " · ")));
    }

    SlotBar& m_bar;
    Slot m_slot;
    QLineEdit* m_label;
    ElidedLabel* m_facts;
    QPushButton* m_add;
    std::vector<std::string> m_allFacts;
};

SlotBar::SlotBar(QWidget* parent)
    : QWidget(parent), m_queueMenu(new QMenu), m_queue(makeMenuButton("queue", {}, m_queueMenu)) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    for (Slot slot = 0; slot < m_cards.size(); ++slot) {
        m_cards.at(slot) = new Card(*this, slot);
        row->addWidget(m_cards.at(slot), 1);
    }
    m_queue->setToolTip(tr("More candidates: measured in the same pass, and swapped into A or B at once"));
    auto* importance = new QMenu;
    importance->addAction(tr("&Choose an importance matrix…"), this, [this] {
        pickModel(this, tr("Choose an importance matrix"),
                  [this](const std::filesystem::path& path) { Q_EMIT importanceChosen(path); });
    });
    m_removeImportance = importance->addAction(tr("&Remove it"), this, &SlotBar::importanceRemoved);
    m_importance = makeMenuButton("importance", {}, importance);
    auto* adapter = new QMenu;
    adapter->addAction(tr("&Choose an adapter…"), this, [this] {
        pickModel(this, tr("Choose a LoRA adapter"),
                  [this](const std::filesystem::path& path) { Q_EMIT adapterChosen(path); });
    });
    m_removeAdapter = adapter->addAction(tr("&Remove it"), this, &SlotBar::adapterRemoved);
    m_adapter = makeMenuButton("adapter", {}, adapter);
    auto* extras = new QGridLayout;
    extras->setSpacing(0);
    extras->addWidget(m_queue, 0, 0, 1, 2);
    extras->addWidget(m_importance, 1, 0);
    extras->addWidget(m_adapter, 1, 1);
    row->addLayout(extras);
    connect(m_queueMenu, &QMenu::aboutToShow, this, &SlotBar::fillQueueMenu);
}

void SlotBar::setModels(const std::vector<const ModelInfo*>& models) {
    m_queued.clear();
    for (Slot slot = 0; slot < std::max(models.size(), m_cards.size()); ++slot) {
        if (slot < m_cards.size())
            m_cards.at(slot)->setModel(slot < models.size() ? models[slot] : nullptr);
        else
            m_queued << qs(models[slot]->label);
    }
    m_queue->setText(m_queued.isEmpty() ? tr("More files") : tr("More files (%1)").arg(m_queued.size()));
    m_queue->setEnabled(models.size() >= kFirstQueued);
}

void SlotBar::setExtras(const QString& importance, const QString& adapter) {
    const auto show = [](QToolButton* button, QAction* remove, const QString& title, const QString& name,
                         const QString& help) {
        button->setText(name.isEmpty() ? title : title + " ✓");
        button->setToolTip(plainToolTip(name.isEmpty() ? help : name));
        remove->setEnabled(!name.isEmpty());
    };
    show(m_importance, m_removeImportance, tr("Imatrix"), importance,
         tr("Add llama.cpp's importance matrix, to weight the error by activations"));
    show(m_adapter, m_removeAdapter, tr("LoRA"), adapter,
         tr("Add a LoRA adapter, to see how much of it a merged model holds"));
}

void SlotBar::browse(Slot slot) {
    pickModel(this, slot == kReferenceSlot ? tr("Choose the original model") : tr("Choose a quantized model"),
              [this, slot](const std::filesystem::path& path) { Q_EMIT chosen(slot, path); });
}

void SlotBar::addBrowseAction(QMenu& menu, Slot slot, const QString& caption) {
    menu.addAction(caption, this, [this, slot] { browse(slot); });
    menu.addSeparator();
}

void SlotBar::addRoleActions(QMenu& menu, Slot slot) {
    for (Slot other = 0; other < kFirstQueued; ++other) {
        if (other != slot) {
            menu.addAction(tr("Use as &%1").arg(roleName(other)), this,
                           [this, slot, other] { Q_EMIT swapped(slot, other); });
        }
    }
    menu.addAction(tr("Re&move"), this, [this, slot] { Q_EMIT removed(slot); });
}

void SlotBar::fillQueueMenu() {
    qDeleteAll(m_queueMenu->findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
    m_queueMenu->clear();
    addBrowseAction(*m_queueMenu, kFirstQueued + static_cast<size_t>(m_queued.size()), tr("&Add…"));
    for (Slot slot = kFirstQueued; const QString& label : m_queued)
        addRoleActions(*m_queueMenu->addMenu(plainCaption(label)), slot++);
}

} // namespace ql
