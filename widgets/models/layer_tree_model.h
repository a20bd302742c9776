#pragma once

#include "widgets/models/view_state.h"

#include <QAbstractItemModel>

#include <deque>

namespace ql {

/// Stacks, blocks, experts and tensors in natural order, with the metric of each candidate in view. Groups show their
/// totals.
class LayerTreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    /// How bad a value is among those in view, from 0 to 1.
    static constexpr int kBarRole = Qt::UserRole;

    explicit LayerTreeModel(const ViewState& state, QObject* parent = nullptr);

    /// Keeps the tensors whose names hold every word of `words`.
    void setFilter(const QString& words);
    /// How many pass the filter.
    [[nodiscard]] size_t tensorCount() const { return m_nodes.front().tensors.size(); }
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
    struct Node {
        std::string name;
        size_t parent = 0;
        int row = 0;
        bool isGroup = false;
        int depth = 0;
        std::vector<size_t> children;  ///< empty until they are first asked for
        std::vector<TensorId> tensors; ///< all beneath it
    };

    void rebuild();
    void refresh();
    void forgetValues();
    const std::vector<size_t>& childrenOf(size_t node) const;
    [[nodiscard]] const Node& nodeAt(const QModelIndex& index) const {
        return m_nodes[index.isValid() ? index.internalId() : 0];
    }
    [[nodiscard]] const GridCell& valueAt(const QModelIndex& index) const;
    [[nodiscard]] QVariant valueData(const QModelIndex& index, int role) const;

    const ViewState& m_state;
    std::vector<std::string> m_filter;
    int m_valueColumns = 0;
    ReportPtr m_report;               ///< the one that the nodes are of
    mutable std::deque<Node> m_nodes; ///< the root first
    Range m_barRange;
    /// Only for rows that have been in view since the last change.
    mutable std::map<std::pair<size_t, int>, GridCell> m_values;
};

} // namespace ql
