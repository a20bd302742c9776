#pragma once

#include "engine/report/report.h"
#include "widgets/parts/file_pickers.h"

#include <QWidget>

class QMenu;
class QToolButton;

namespace ql {

/// A model's role: the reference, A, B, or from kFirstQueued on a place in the queue.
using Slot = size_t;
constexpr Slot kReferenceSlot = 0;
constexpr Slot kSlotA = 1;
constexpr Slot kSlotB = 2;
constexpr Slot kFirstQueued = 3;

/// The models along the top.
class SlotBar : public QWidget {
    Q_OBJECT

public:
    explicit SlotBar(QWidget* parent = nullptr);

    /// Indexed by slot; null where one is empty.
    void setModels(const std::vector<const ModelInfo*>& models);
    /// Each is empty for none.
    void setExtras(const QString& importance, const QString& adapter);
    /// Asks for a model to put into `slot`.
    void browse(Slot slot);

Q_SIGNALS:
    void chosen(ql::Slot slot, const std::filesystem::path& path);
    void swapped(ql::Slot first, ql::Slot second);
    void importanceChosen(const std::filesystem::path& path);
    void importanceRemoved();
    void adapterChosen(const std::filesystem::path& path);
    void adapterRemoved();
    void removed(ql::Slot slot);
    void relabelled(ql::Slot slot, const QString& label);

private:
    class Card;

    void addBrowseAction(QMenu& menu, Slot slot, const QString& caption);
    void addRoleActions(QMenu& menu, Slot slot);
    void fillQueueMenu();

    std::array<Card*, kFirstQueued> m_cards{};
    QMenu* m_queueMenu;
    QToolButton* m_queue;
    QToolButton* m_importance = nullptr;
    QAction* m_removeImportance = nullptr;
    QToolButton* m_adapter = nullptr;
    QAction* m_removeAdapter = nullptr;
    QStringList m_queued;
};

} // namespace ql
