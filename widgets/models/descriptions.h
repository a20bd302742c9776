#pragma once

#include "engine/figures/figure.h"
#include "widgets/models/list_model.h"

// Entries in words, for labels and tooltips.
namespace ql {

/// "A" for the first candidate in view, and "B" for the second.
inline QString slotLetter(size_t place) {
    return place == 0 ? QStringLiteral("A") : QStringLiteral("B");
}

/// A cell's value, or its state.
QString valueText(const GridCell& cell, const Metric& metric);

/// "gptq-int4-g128 · 4.16 bits per weight", with the rule and the transform if there are any.
QString storageText(const ModelInfo& model, const Entry& entry);

/// A tensor's name and shape, and a few lines for each of `candidates`.
QString describeTensor(const Report& report, TensorId tensor, std::span<const CandidateId> candidates,
                       const Metric& metric);

/// A column of `metric` per candidate: "SNR" for one, "A" and "B" for two.
QList<ListColumn> candidateColumns(const Report& report, std::span<const CandidateId> candidates, const Metric& metric);

/// Cells for a list of tensors: the name, then `metric` for each candidate.
ListModel::CellOf tensorCells(ReportPtr report, std::vector<TensorId> tensors, std::vector<CandidateId> candidates,
                              const Metric& metric);

} // namespace ql
