#include "widgets/models/layer_tree_model.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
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
        return cell.state == CellState::Value && metric.display.notation == Metric::Notation::Decibels
                   ? qs(fixedNumber(cell.value, 1))
                   : valueText(cell, metric);
    }
}

/// The group that a tensor is in at some depth of the tree: a word and a number. Nothing below its last.
std::optional<std::pair<std::string_view, int>> groupOf(const NameParts& place, int depth) {
    constexpr int kNoNumber = -1;
    const int level = depth + (place.block ? 0 : 2);
    if (level > (place.expert ? 3 : 1))
        return std::nullopt;
    const std::array<std::pair<std::string_view, int>, 4> groups{
        {{place.stack.empty() ? "blocks" : std::string_view(place.stack), kNoNumber},
         {"block ", place.block.value_or(0)},
         {"experts", kNoNumber},
         {"expert ", place.expert.value_or(0)}}};
    return groups.at(static_cast<size_t>(level));
}

std::string leafName(const NameParts& place) {
    const size_t afterExperts = place.expert ? place.kind.find("experts.") : std::string::npos;
    return afterExperts == std::string::npos ? place.kind : place.kind.substr(afterExperts + 8);
}

} // namespace

LayerTreeModel::LayerTreeModel(const ViewState& state, QObject* parent) : QAbstractItemModel(parent), m_state(state) {
    connect(&state, &ViewState::reportReset, this, &LayerTreeModel::rebuild);
    connect(&state, &ViewState::changed, this, &LayerTreeModel::refresh);
    rebuild();
}

void LayerTreeModel::setFilter(const QString& words) {
    m_filter = filterWords(words);
    rebuild();
}

const std::vector<size_t>& LayerTreeModel::childrenOf(size_t node) const {
    Node& own = m_nodes[node];
    if (!own.isGroup || !own.children.empty())
        return own.children;
    const auto add = [&](std::string name, bool isGroup) {
        m_nodes.push_back({std::move(name), node, static_cast<int>(own.children.size()), isGroup, own.depth + 1});
        return own.children.emplace_back(m_nodes.size() - 1);
    };
    std::map<std::pair<std::string_view, int>, size_t> groups;
    auto known = groups.end();
    for (const TensorId tensor : own.tensors) {
        const NameParts& place = m_report->tensors[tensor]->place;
        const auto group = groupOf(place, own.depth);
        if (group && (known == groups.end() || known->first != *group)) {
            known = groups.try_emplace(*group, 0).first;
            if (known->second == 0)
                known->second = add(concat(group->first, group->second < 0 ? "" : std::to_string(group->second)), true);
        }
        m_nodes[group ? known->second : add(leafName(place), false)].tensors.push_back(tensor);
    }
    return own.children;
}

void LayerTreeModel::rebuild() {
    beginResetModel();
    m_report = m_state.sharedReport();
    m_valueColumns = static_cast<int>(m_state.shown().size());
    m_values.clear();
    m_nodes.assign(1, {.isGroup = true});
    m_nodes.front().tensors = m_report->tensorsWhere([&](TensorId tensor) {
        return std::ranges::all_of(m_filter, [&](const std::string& word) {
            return containsInAnyCase(m_report->tensors[tensor]->name, word);
        });
    });
    endResetModel();
}

void LayerTreeModel::forgetValues() {
    m_values.clear();
    const Metric& metric = m_state.metric();
    const bool onlyQuantized = metric.measures == Metric::Measures::Error &&
                               std::ranges::any_of(m_state.report().candidates, &ModelInfo::quantized);
    RangeFinder range;
    if (metric.display.notation == Metric::Notation::Bits)
        range.add(0);
    const std::vector<RecordPtr>& records = m_state.report().tensors;
    std::vector<double> positions(records.size());
    for (const CandidateId candidate : m_state.shown()) {
        parallelRuns(records.size(), [&](size_t tensor) {
            const Entry& entry = m_state.report().entryOf(TensorId{tensor}, candidate);
            const auto value = metric.of(entry);
            positions[tensor] = value && (!onlyQuantized || (entry.storage && entry.storage->quantized))
                                    ? barPosition(metric, *value)
                                    : HUGE_VAL;
        });
        for (const double position : positions)
            range.add(position);
    }
    m_barRange = range.range();
}

void LayerTreeModel::refresh() {
    if (std::cmp_not_equal(m_valueColumns, m_state.shown().size()))
        rebuild();
    m_report = m_state.sharedReport();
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
    size_t node = 0;
    while (m_nodes[node].isGroup) {
        const std::vector<size_t>& children = childrenOf(node);
        const auto found = std::ranges::find_if(
            children, [&](size_t child) { return std::ranges::binary_search(m_nodes[child].tensors, tensor); });
        if (found == children.end())
            return {};
        node = *found;
    }
    return createIndex(m_nodes[node].row, 0, node);
}

QModelIndex LayerTreeModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? createIndex(row, column, childrenOf(parent.internalId())[static_cast<size_t>(row)])
               : QModelIndex();
}

QModelIndex LayerTreeModel::parent(const QModelIndex& child) const {
    const size_t above = nodeAt(child).parent;
    return above == 0 ? QModelIndex() : createIndex(m_nodes[above].row, 0, above);
}

int LayerTreeModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(childrenOf(parent.internalId()).size());
}
bool LayerTreeModel::hasChildren(const QModelIndex& parent) const {
    return parent.column() <= 0 && nodeAt(parent).isGroup && !nodeAt(parent).tensors.empty();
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
    if (!index.isValid() || m_report->tensors.size() != m_state.report().tensors.size() ||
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
    const QString title = qs(metric.display.shortTitle.empty() ? metric.title : metric.display.shortTitle);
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
