#pragma once

#include "widgets/models/background.h"
#include "widgets/models/layer_tree.h"
#include "widgets/models/view_state.h"
#include "widgets/plots/colors.h"

#include <QAbstractItemModel>

#include <map>

namespace ql {

/// The LayerTree of the tensors in view, with the metric of A and B in the colours of the heatmap. Groups show their
/// totals. It follows the state a moment later, as it is worked out off the GUI thread.
class LayerTreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    explicit LayerTreeModel(ViewState& state, QObject* parent = nullptr);

    /// Keeps the tensors whose names hold every word of `words`, norms and biases too.
    void setFilter(const QString& words);
    /// How many are listed.
    [[nodiscard]] size_t tensorCount() const { return m_shown.tree->tensors().size(); }
    [[nodiscard]] std::optional<TensorId> tensorAt(const QModelIndex& index) const;
    [[nodiscard]] QModelIndex indexOf(TensorId tensor) const;

    [[nodiscard]] QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    [[nodiscard]] QModelIndex parent(const QModelIndex& child) const override;
    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] bool hasChildren(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Contents {
        Scene scene;
        std::shared_ptr<LayerTree> tree;
        /// 0 if no tensor has or will get a value.
        int valueColumns = 0;
        ColorScale scale;
        /// By node and column: those of large groups, and of the rows that have been in view.
        std::map<std::pair<size_t, int>, GridCell> values;
    };

    /// Keeps `tree` if it lists the right tensors.
    static Contents contentsOf(const Scene& scene, const std::vector<std::string>& filter,
                               std::shared_ptr<LayerTree> tree);
    void clear();
    void refresh();
    void show(Contents contents);
    [[nodiscard]] const std::vector<size_t>& childrenOf(size_t node) const {
        return m_shown.tree->childrenOf(node, *m_shown.scene.report);
    }
    [[nodiscard]] const LayerTree::Node& nodeAt(const QModelIndex& index) const {
        return m_shown.tree->node(index.isValid() ? index.internalId() : LayerTree::kRoot);
    }
    [[nodiscard]] const GridCell& valueAt(const QModelIndex& index) const;
    [[nodiscard]] QVariant valueData(const QModelIndex& index, int role) const;

    const ViewState& m_state;
    std::vector<std::string> m_filter;
    mutable Contents m_shown;
    /// For the present scale and theme.
    mutable std::optional<std::pair<bool, ColorMap>> m_colors;
    Background m_background;
};

} // namespace ql
