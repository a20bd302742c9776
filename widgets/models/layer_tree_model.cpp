#include "widgets/models/layer_tree_model.h"

#include "engine/core/text.h"
#include "widgets/models/descriptions.h"
#include "widgets/plots/colors.h"
#include "widgets/qt_text.h"

#include <cmath>

namespace ql {
namespace {

double barPosition(const Metric& metric, double value) {
    return metric.scale == Metric::Scale::Log ? std::log(value) : metric.badness(value);
}

/// The column is narrow.
QString shortText(const GridCell& cell, const Metric& metric) {
    switch (cell.state) {
    case CellState::Absent:
    case CellState::NoData: return {};
    case CellState::Pending: return QStringLiteral("…");
    case CellState::Unpaired: return QStringLiteral("unpaired");
    case CellState::NonFinite: return QStringLiteral("NaN");
    default:
        return cell.state == CellState::Value && metric.unit == "dB" ? qs(fixedNumber(cell.value, 1))
                                                                     : valueText(cell, metric);
    }
}

} // namespace

LayerTreeModel::LayerTreeModel(const ViewState& state, QObject* parent) : QAbstractItemModel(parent), m_state(state) {
    connect(&state, &ViewState::reportReset, this, &LayerTreeModel::rebuild);
    connect(&state, &ViewState::changed, this, &LayerTreeModel::refresh);
    rebuild();
}

void LayerTreeModel::setFilter(const QString& words) {
    m_filter = words.split(u' ', Qt::SkipEmptyParts);
    rebuild();
}

size_t LayerTreeModel::addNode(size_t parent, std::string name, bool isGroup) {
    m_nodes.push_back({std::move(name), parent, static_cast<int>(m_nodes[parent].children.size()), isGroup, {}, {}});
    m_nodes[parent].children.push_back(m_nodes.size() - 1);
    return m_nodes.size() - 1;
}

void LayerTreeModel::rebuild() {
    beginResetModel();
    const Report& report = m_state.report();
    m_valueColumns = static_cast<int>(m_state.shown().size());
    m_nodes.assign(1, {.isGroup = true});
    m_nodeOfTensor.assign(report.tensors.size(), 0);
    std::map<std::pair<size_t, std::string>, size_t> groups;
    for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
        const TensorRecord& record = *report.tensors[tensor];
        if (!std::ranges::all_of(
                m_filter, [&](const QString& word) { return qs(record.name).contains(word, Qt::CaseInsensitive); }))
            continue;
        size_t node = 0;
        const auto descend = [&](const std::string& name) {
            const auto [group, isNew] = groups.try_emplace({node, name}, m_nodes.size());
            node = isNew ? addNode(node, name, true) : group->second;
            m_nodes[node].tensors.push_back(tensor);
        };
        const NameParts& place = record.place;
        if (place.block) {
            descend(place.stack.empty() ? "blocks" : place.stack);
            descend(concat("block ", *place.block));
        }
        if (place.expert) {
            descend("experts");
            descend(concat("expert ", *place.expert));
        }
        const size_t afterExperts = place.expert ? place.kind.find("experts.") : std::string::npos;
        m_nodeOfTensor[tensor] =
            addNode(node, afterExperts == std::string::npos ? place.kind : place.kind.substr(afterExperts + 8), false);
        m_nodes.back().tensors = {tensor};
    }
    forgetValues();
    endResetModel();
}

void LayerTreeModel::forgetValues() {
    m_values.clear();
    const Metric& metric = m_state.metric();
    const bool onlyQuantized = metric.measures == Metric::Measures::Error &&
                               std::ranges::any_of(m_state.report().candidates, &ModelInfo::quantized);
    RangeFinder range;
    if (metric.id == "bits_per_weight")
        range.add(0);
    for (const RecordPtr& record : m_state.report().tensors) {
        for (const size_t candidate : m_state.shown()) {
            const Entry& entry = record->candidates[candidate];
            if (const auto value = metric.of(entry);
                value && (!onlyQuantized || (entry.storage && entry.storage->quantized)))
                range.add(barPosition(metric, *value));
        }
    }
    m_barRange = range.range();
}

void LayerTreeModel::refresh() {
    if (std::cmp_not_equal(m_valueColumns, m_state.shown().size())) {
        rebuild();
        return;
    }
    forgetValues();
    if (m_valueColumns > 0 && rowCount() > 0) {
        Q_EMIT headerDataChanged(Qt::Horizontal, 1, m_valueColumns);
        // A range of several cells repaints the whole view; one signal per group would cost far more.
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, m_valueColumns));
    }
}

std::optional<TensorId> LayerTreeModel::tensorAt(const QModelIndex& index) const {
    return nodeAt(index).isGroup ? std::nullopt : std::optional(nodeAt(index).tensors.front());
}

QModelIndex LayerTreeModel::indexOf(TensorId tensor) const {
    const size_t node = tensor < m_nodeOfTensor.size() ? m_nodeOfTensor[tensor] : 0;
    return node == 0 ? QModelIndex() : createIndex(m_nodes[node].row, 0, node);
}

QModelIndex LayerTreeModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[static_cast<size_t>(row)])
                                         : QModelIndex();
}

QModelIndex LayerTreeModel::parent(const QModelIndex& child) const {
    const size_t above = nodeAt(child).parent;
    return above == 0 ? QModelIndex() : createIndex(m_nodes[above].row, 0, above);
}

int LayerTreeModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(nodeAt(parent).children.size());
}
int LayerTreeModel::columnCount(const QModelIndex& /*parent*/) const {
    return 1 + m_valueColumns;
}

const GridCell& LayerTreeModel::valueAt(const QModelIndex& index) const {
    const auto [value, isNew] = m_values.try_emplace({index.internalId(), index.column()});
    if (isNew)
        value->second = cellOf(m_state.report(), nodeAt(index).tensors,
                               m_state.shown()[static_cast<size_t>(index.column() - 1)], m_state.metric());
    return value->second;
}

QVariant LayerTreeModel::valueData(const QModelIndex& index, int role) const {
    const GridCell& cell = valueAt(index);
    const Metric& metric = m_state.metric();
    if (role == Qt::DisplayRole)
        return shortText(cell, metric);
    if (role == Qt::ForegroundRole && cell.state >= CellState::NonFinite)
        return failureColor();
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    if (role == kBarRole && cell.state == CellState::Value)
        return std::clamp((barPosition(metric, cell.value) - m_barRange.low) / m_barRange.size(), 0.0, 1.0);
    return {};
}

QVariant LayerTreeModel::data(const QModelIndex& index, int role) const {
    // Between the state's change and the reset that follows it, the nodes are those of another report.
    if (!index.isValid() || m_nodeOfTensor.size() != m_state.report().tensors.size() ||
        std::cmp_greater(index.column(), m_state.shown().size()))
        return {};
    const Node& node = nodeAt(index);
    if (role == Qt::ToolTipRole) {
        return plainToolTip(
            node.isGroup ? qs(concat(node.name, ": ", counted(node.tensors.size(), "tensor"), " together"))
                         : describeTensor(m_state.report(), node.tensors.front(), m_state.shown(), m_state.metric()));
    }
    if (index.column() > 0)
        return valueData(index, role);
    return role == Qt::DisplayRole ? qs(node.name) : QVariant();
}

QVariant LayerTreeModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || std::cmp_greater(section, m_state.shown().size()))
        return {};
    if (section == 0)
        return role == Qt::DisplayRole ? tr("Layer") : QVariant();
    const Metric& metric = m_state.metric();
    const QString title = metric.id == "bits_per_weight"   ? tr("Bits")
                          : metric.id == "delta_retained"  ? tr("Kept")
                          : metric.id.starts_with("delta") ? tr("|delta|")
                                                           : qs(metric.title);
    if (role == Qt::DisplayRole)
        return m_valueColumns > 1 ? (section == 1 ? "A " : "B ") + title : title;
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    if (role != Qt::ToolTipRole)
        return {};
    return plainToolTip(
        qs(concat(metric.titleWithUnit(), " of ",
                  m_state.report().candidates[m_state.shown()[static_cast<size_t>(section - 1)]].label, ". ",
                  metric.definition, metric.measures == Metric::Measures::Error ? " A longer bar is worse." : "")));
}

} // namespace ql
