#include "widgets/views/layer_panel.h"

#include "widgets/models/layer_tree_model.h"
#include "widgets/parts/controls.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QStyledItemDelegate>
#include <QTreeView>

namespace ql {
namespace {

/// Small models open fully, so that the arrow keys walk every tensor.
constexpr size_t kMostExpandedTensors = 2000;

class RoomyDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 4);
    }
};

} // namespace

LayerPanel::LayerPanel(ViewState& state, QWidget* parent)
    : QWidget(parent), m_state(state), m_model(new LayerTreeModel(state, this)),
      m_filter(makeFilterBox("layerFilter", tr("Filter layers (Ctrl+F)"))), m_tree(new QTreeView) {
    m_tree->setObjectName("layers");
    m_tree->setModel(m_model);
    m_tree->setItemDelegate(new RoomyDelegate(m_tree));
    m_tree->setUniformRowHeights(true);
    m_tree->setIndentation(11);
    m_tree->setTextElideMode(Qt::ElideMiddle);
    m_tree->setAllColumnsShowFocus(true);
    m_tree->header()->setStretchLastSection(false);

    m_filter->installEventFilter(this);
    fillWith(this, makeColumn({m_filter, m_tree}));

    connect(m_filter, &QLineEdit::textChanged, m_model, &LayerTreeModel::setFilter);
    connect(m_model, &QAbstractItemModel::modelReset, this, &LayerPanel::arrangeAfterReset);
    connect(m_model, &QAbstractItemModel::headerDataChanged, this, &LayerPanel::fitColumns);
    connect(&m_state, &ViewState::selectionChanged, this, &LayerPanel::showSelection);
    connect(m_tree->selectionModel(), &QItemSelectionModel::currentChanged, this, [this](const QModelIndex& index) {
        if (const auto tensor = m_model->tensorAt(index))
            m_state.select(*tensor);
    });
    connect(m_tree, &QTreeView::activated, this, [this](const QModelIndex& index) {
        if (const auto tensor = m_model->tensorAt(index))
            m_state.open(*tensor);
    });
}

void LayerPanel::focusFilter() {
    m_filter->setFocus();
    m_filter->selectAll();
}

bool LayerPanel::eventFilter(QObject* /*watched*/, QEvent* event) {
    const auto* key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent*>(event) : nullptr;
    if (key == nullptr || (key->key() != Qt::Key_Down && key->key() != Qt::Key_Return))
        return false;
    QModelIndex first = m_model->index(0, 0);
    while (first.isValid() && !m_model->tensorAt(first))
        first = m_model->index(0, 0, first);
    m_tree->setCurrentIndex(first);
    m_tree->setFocus();
    return true;
}

void LayerPanel::fitColumns() {
    QHeaderView& header = *m_tree->header();
    const int widestValue = fontMetrics().horizontalAdvance(QStringLiteral("0.0001068")) + 4;
    for (int column = 1; column < header.count(); ++column)
        header.resizeSection(column, std::max(widestValue, header.sectionSizeHint(column)));
    header.setSectionResizeMode(0, QHeaderView::Stretch);
}

void LayerPanel::arrangeAfterReset() {
    fitColumns();
    if (m_model->tensorCount() <= kMostExpandedTensors)
        m_tree->expandAll();
    else
        m_tree->expandToDepth(0);
    showSelection();
}

void LayerPanel::showSelection() {
    const std::optional<TensorId> selection = m_state.selection();
    if (!selection || m_model->tensorAt(m_tree->currentIndex()) == selection)
        return;
    const QModelIndex index = m_model->indexOf(*selection);
    const bool wasInView = m_tree->viewport()->rect().intersects(m_tree->visualRect(index));
    m_tree->setCurrentIndex(index);
    if (!wasInView)
        m_tree->scrollTo(index, QAbstractItemView::PositionAtCenter);
}

} // namespace ql
