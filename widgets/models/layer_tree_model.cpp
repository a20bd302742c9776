#include "widgets/models/layer_tree_model.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "widgets/freed_in_background.h"
#include "widgets/models/descriptions.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

/// The column is narrow.
QString shortText(const GridCell& cell, const Metric& metric) {
    switch (cell.state) {
    case CellState::Absent:
    case CellState::NoData: return {};
    case CellState::Pending: return QStringLiteral("·");
    case CellState::Unpaired: return QStringLiteral("unpaired");
    case CellState::NonFinite: return QStringLiteral("NaN");
    default:
        return cell.state == CellState::Value && metric.display.notation == Metric::Notation::Decibels
                   ? qs(fixedNumber(cell.value, 1))
                   : valueText(cell, metric);
    }
}

std::vector<TensorId> listedTensors(const Scene& scene, const std::vector<std::string>& filter) {
    const Report& report = *scene.report;
    // Someone who types a norm's name wants to see it, and a model of vectors alone has nothing else to show.
    const bool withVectors =
        scene.withVectors || !filter.empty() || std::ranges::none_of(report.tensors, &TensorRecord::isMatrix);
    return report.tensorsWhere([&](TensorId tensor) {
        const TensorRecord& record = *report.tensors[tensor];
        return concerns(record, scene.shown) && (withVectors || deservesAPlace(record, scene.shown)) &&
               std::ranges::all_of(filter,
                                   [&](const std::string& word) { return containsInAnyCase(record.name, word); });
    });
}

} // namespace

LayerTreeModel::LayerTreeModel(ViewState& state, QObject* parent)
    : QAbstractItemModel(parent), m_state(state), m_background(state, this) {
    connect(&state, &ViewState::reportReset, this, &LayerTreeModel::clear);
    connect(&state, &ViewState::changed, this, &LayerTreeModel::refresh);
    m_shown = {.scene = state.scene(), .tree = std::make_shared<LayerTree>(state.report(), std::vector<TensorId>())};
}

void LayerTreeModel::setFilter(const QString& words) {
    m_filter = filterWords(words);
    refresh();
}

LayerTreeModel::Contents LayerTreeModel::contentsOf(const Scene& scene, const std::vector<std::string>& filter,
                                                    std::shared_ptr<LayerTree> tree) {
    const Report& report = *scene.report;
    if (std::vector<TensorId> listed = listedTensors(scene, filter); !std::ranges::equal(listed, tree->tensors()))
        tree = freedInBackground(std::make_shared<LayerTree>(report, std::move(listed)));
    Contents contents{.scene = scene, .tree = std::move(tree)};

    ScaleSample sample;
    for (int column = 1; const CandidateId candidate : scene.shown) {
        for (const TensorId tensor : report.tensorIds()) {
            const Entry& entry = report.entryOf(tensor, candidate);
            if (const std::optional<double> value = scene.metric->of(entry))
                sample.add(*value, entry.storage->quantized);
        }
        for (const auto& [node, tensors] : contents.tree->largeGroups())
            contents.values[{node, column}] = cellOf(report, tensors, candidate, *scene.metric);
        ++column;
    }
    contents.valueColumns =
        sample.isEmpty() && !report.reference && report.isImported() ? 0 : static_cast<int>(scene.shown.size());
    contents.scale = colorScaleFor(*scene.metric, std::move(sample));
    return contents;
}

void LayerTreeModel::clear() {
    show({.scene = m_state.scene(), .tree = std::make_shared<LayerTree>(m_state.report(), std::vector<TensorId>())});
}

void LayerTreeModel::refresh() {
    m_background.run(
        [scene = m_state.scene(), filter = m_filter, tree = m_shown.tree] { return contentsOf(scene, filter, tree); },
        [this](Contents contents) { show(std::move(contents)); });
}

void LayerTreeModel::show(Contents contents) {
    const bool isReset = contents.tree != m_shown.tree || contents.valueColumns != m_shown.valueColumns;
    if (isReset)
        beginResetModel();
    m_shown = std::move(contents);
    m_colors.reset();
    if (isReset) {
        endResetModel();
    } else if (rowCount() > 0) {
        Q_EMIT headerDataChanged(Qt::Horizontal, 0, m_shown.valueColumns);
        // A range of several cells repaints the whole view; one signal per group would cost far more.
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, m_shown.valueColumns));
    }
}

std::optional<TensorId> LayerTreeModel::tensorAt(const QModelIndex& index) const {
    return nodeAt(index).isGroup ? std::nullopt : std::optional(nodeAt(index).tensors.front());
}

QModelIndex LayerTreeModel::indexOf(TensorId tensor) const {
    const LayerTree& tree = *m_shown.tree;
    size_t node = LayerTree::kRoot;
    while (tree.node(node).isGroup) {
        const std::vector<size_t>& children = childrenOf(node);
        const auto found = std::ranges::find_if(
            children, [&](size_t child) { return std::ranges::binary_search(tree.node(child).tensors, tensor); });
        if (found == children.end())
            return {};
        node = *found;
    }
    return createIndex(tree.node(node).row, 0, node);
}

QModelIndex LayerTreeModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? createIndex(row, column, childrenOf(parent.internalId())[static_cast<size_t>(row)])
               : QModelIndex();
}

QModelIndex LayerTreeModel::parent(const QModelIndex& child) const {
    const size_t above = nodeAt(child).parent;
    return above == LayerTree::kRoot ? QModelIndex() : createIndex(m_shown.tree->node(above).row, 0, above);
}

int LayerTreeModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(childrenOf(parent.internalId()).size());
}

bool LayerTreeModel::hasChildren(const QModelIndex& parent) const {
    return parent.column() <= 0 && nodeAt(parent).isGroup && !nodeAt(parent).tensors.empty();
}

int LayerTreeModel::columnCount(const QModelIndex& /*parent*/) const {
    return 1 + m_shown.valueColumns;
}

const GridCell& LayerTreeModel::valueAt(const QModelIndex& index) const {
    const Scene& scene = m_shown.scene;
    const auto [value, isNew] = m_shown.values.try_emplace({index.internalId(), index.column()});
    if (isNew)
        value->second = cellOf(*scene.report, nodeAt(index).tensors,
                               scene.shown[static_cast<size_t>(index.column() - 1)], *scene.metric);
    return value->second;
}

QVariant LayerTreeModel::valueData(const QModelIndex& index, int role) const {
    const GridCell& cell = valueAt(index);
    if (role == Qt::DisplayRole)
        return shortText(cell, *m_shown.scene.metric);
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    if (role != Qt::ForegroundRole && role != Qt::BackgroundRole)
        return {};
    const PlotTheme theme = PlotTheme::current();
    if (cell.state >= CellState::NonFinite)
        return role == Qt::ForegroundRole ? theme.ink(Ink::Worse) : QVariant();
    if (cell.state != CellState::Value || m_shown.scale.kind != ColorScale::Kind::Error)
        return {};
    if (!m_colors || m_colors->first != theme.isDark())
        m_colors.emplace(theme.isDark(), ColorMap(m_shown.scale, theme));
    const QColor fill(m_colors->second(cell.value));
    return role == Qt::BackgroundRole ? fill : readableOn(fill);
}

QVariant LayerTreeModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const LayerTree::Node& node = nodeAt(index);
    if (role == Qt::ToolTipRole) {
        const Scene& scene = m_shown.scene;
        return plainToolTip(node.isGroup
                                ? qs(concat(node.name, ": ", counted(node.tensors.size(), "tensor"), " together"))
                                : describeTensor(*scene.report, node.tensors.front(), scene.shown, *scene.metric));
    }
    if (index.column() > 0)
        return valueData(index, role);
    return role == Qt::DisplayRole ? qs(node.name) : QVariant();
}

QVariant LayerTreeModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section > m_shown.valueColumns)
        return {};
    const Scene& scene = m_shown.scene;
    const Metric& metric = *scene.metric;
    const QString title = qs(metric.display.shortTitle.empty() ? metric.title : metric.display.shortTitle);
    // Two narrow columns have room for their letters alone, so the first names the metric.
    const bool hasTwo = m_shown.valueColumns > 1;
    if (section == 0) {
        const QString caption = hasTwo ? tr("%1 by layer").arg(title) : tr("Layer");
        return role == Qt::DisplayRole ? caption : QVariant();
    }
    const auto place = static_cast<size_t>(section - 1);
    switch (role) {
    case Qt::DisplayRole: return hasTwo ? slotLetter(place) : title;
    case Qt::TextAlignmentRole: return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    case Qt::ToolTipRole:
        return plainToolTip(qs(concat(metric.titleWithUnit(), " of ",
                                      scene.report->candidates[scene.shown[place]].label, ". ", metric.definition)));
    default: return {};
    }
}

} // namespace ql
