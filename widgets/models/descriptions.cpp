#include "widgets/models/descriptions.h"

#include "engine/core/text.h"
#include "engine/figures/heatmaps.h"
#include "engine/report/model_facts.h"
#include "widgets/qt_text.h"

#include <QStringList>

namespace ql {

QString valueText(const GridCell& cell, const Metric& metric) {
    return cell.state == CellState::Value ? qs(metric.text(cell.value)) : qs(cellStateName(cell.state));
}

QString storageText(const ModelInfo& model, const Entry& entry) {
    if (!entry.storage)
        return {};
    std::vector<std::string> parts{entry.storage->format};
    if (const auto bits = metric("bits_per_weight").of(entry); bits && entry.storage->quantized)
        parts.push_back(fixedNumber(*bits, 2) + " bits per weight");
    if (const std::string_view rule = overridingRuleOf(model, entry); !rule.empty())
        parts.push_back(concat("rule ", rule));
    if (!entry.steps.empty())
        parts.push_back(textOf(entry.steps));
    return qs(join(parts, " · "));
}

QString describeTensor(const Report& report, TensorId tensor, std::span<const CandidateId> candidates,
                       const Metric& metric) {
    const TensorRecord& record = *report.tensors[tensor];
    QStringList lines{qs(concat(record.name, record.shape ? "   " + shapeText(*record.shape) : ""))};
    for (const CandidateId candidate : candidates) {
        const Entry& entry = record.candidates[candidate];
        const QString result =
            entry.status != Status::Ok
                ? qs(statusName(entry.status))
                : qs(metric.title) + u' ' + valueText(cellOf(report, {&tensor, 1}, candidate, metric), metric);
        lines << QStringLiteral("%1: %2").arg(qs(report.candidates[candidate].label), result);
        for (const QString& line : {storageText(report.candidates[candidate], entry), qs(entry.message())}) {
            if (!line.isEmpty())
                lines << "    " + line;
        }
    }
    return lines.join(u'\n');
}

QList<ListColumn> candidateColumns(const Report& report, std::span<const CandidateId> candidates,
                                   const Metric& metric) {
    QList<ListColumn> columns;
    for (const CandidateId candidate : candidates) {
        columns.append({candidates.size() == 1 ? qs(metric.title) : slotLetter(static_cast<size_t>(columns.size())),
                        true,
                        qs(concat(metric.title, " of ", report.candidates[candidate].label, ". ", metric.definition))});
    }
    return columns;
}

ListModel::CellOf tensorCells(ReportPtr report, std::vector<TensorId> tensors, std::vector<CandidateId> candidates,
                              const Metric& metric) {
    return [report = std::move(report), tensors = std::move(tensors), candidates = std::move(candidates),
            &metric](size_t row, int column) {
        const TensorId tensor = tensors[row];
        if (column == 0)
            return ListCell{.text = qs(withoutSuffix(report->tensors[tensor]->name, ".weight")),
                            .toolTip = describeTensor(*report, tensor, candidates, metric)};
        const GridCell cell = cellOf(*report, {&tensor, 1}, candidates[static_cast<size_t>(column - 1)], metric);
        return ListCell{.text = valueText(cell, metric), .isAlert = cell.state >= CellState::NonFinite};
    };
}

} // namespace ql
