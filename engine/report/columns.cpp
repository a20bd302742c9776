#include "engine/report/columns.h"

#include "engine/core/text.h"

namespace ql {
namespace {

template <class T>
Cell optionalCell(const std::optional<T>& value) {
    return value ? Cell(*value) : Cell();
}

Column ofMetric(std::string_view id) {
    const Metric& found = metric(id);
    return {id, found.titleWithUnit(), found.definition, &found, [&found](const Report& report, TableRow row) {
                return optionalCell(found.of(report.tensors[row.tensor]->candidates[row.candidate]));
            }};
}

Column ofRecord(std::string_view id, std::string title, std::string_view definition,
                Cell (*cell)(const TensorRecord&, const Entry&)) {
    return {id, std::move(title), definition, nullptr, [cell](const Report& report, TableRow row) {
                const TensorRecord& record = *report.tensors[row.tensor];
                return cell(record, record.candidates[row.candidate]);
            }};
}

Column ofStorage(std::string_view id, std::string title, std::string_view definition, Cell (*cell)(const Storage&)) {
    return {id, std::move(title), definition, findMetric(id), [cell](const Report& report, TableRow row) {
                const auto& storage = report.tensors[row.tensor]->candidates[row.candidate].storage;
                return storage ? cell(*storage) : Cell();
            }};
}

Cell codeShares(const TensorRecord& /*record*/, const Entry& entry) {
    const auto total = static_cast<double>(Totals(entry).codes);
    std::vector<std::string> shares;
    shares.reserve(entry.codeCounts.size());
    for (const uint64_t count : entry.codeCounts)
        shares.push_back(shortNumber(static_cast<double>(count) / total, 9));
    return join(shares, " ");
}

std::vector<Column> makeColumns() {
    using Record = const TensorRecord&;
    return {
        {"format_id", "Model", "The candidate's label.", nullptr,
         [](const Report& report, TableRow row) -> Cell { return report.candidates[row.candidate].label; }},
        ofRecord("parameter", "Tensor", "The tensor's name in the reference.",
                 [](Record r, const Entry&) -> Cell { return r.name; }),
        ofRecord("subsystem", "Subsystem", "The part of the model that the tensor belongs to.",
                 [](Record r, const Entry&) -> Cell { return r.subsystem; }),
        ofStorage("quantized", "Quantized", "False for a plain tensor, even one cast to another dtype.",
                  [](const Storage& s) -> Cell { return s.quantized; }),
        ofRecord(
            "reference_dtype", "Reference dtype", "The dtype in the reference's file.",
            [](Record r, const Entry&) { return r.reference.storage ? Cell(r.reference.storage->dtype) : Cell(); }),
        ofStorage("candidate_dtype", "Candidate dtype", "The dtype after decoding.",
                  [](const Storage& s) -> Cell {
                      return !s.decodedDtype.empty() ? s.decodedDtype : s.quantized ? "torch.float32" : s.dtype;
                  }),
        ofStorage("storage_dtype", "Storage dtype", "The dtype of the codes or values on disk.",
                  [](const Storage& s) -> Cell { return s.dtype; }),
        ofRecord("elements", "Weights", "The number of weights.",
                 [](Record r, const Entry&) { return r.shape || r.elements() > 0 ? Cell(r.elements()) : Cell(); }),
        ofMetric("mae"),
        ofMetric("rmse"),
        ofMetric("mean_signed_error"),
        ofMetric("relative_l2"),
        ofMetric("cosine_similarity"),
        ofMetric("snr_db"),
        ofMetric("max_abs_error"),
        ofMetric("abs_error_p50_sampled"),
        ofMetric("abs_error_p95_sampled"),
        ofMetric("abs_error_p99_sampled"),
        ofMetric("abs_error_p999_sampled"),
        ofMetric("storage_endpoint_rate"),
        ofMetric("sum_abs_error"),
        ofMetric("sum_squared_error"),
        ofMetric("sum_signed_error"),
        ofMetric("reference_sum_squared"),
        ofMetric("candidate_sum_squared"),
        ofMetric("dot_product"),
        ofRecord("status", "Status", "Whether the tensor could be paired and read.",
                 [](Record, const Entry& e) -> Cell { return std::string(statusName(e.status)); }),
        ofRecord("shape", "Shape", "The shape in the reference.",
                 [](Record r, const Entry&) { return r.shape ? Cell(shapeText(*r.shape)) : Cell(); }),
        ofRecord("block", "Block", "The index of the repeated block.",
                 [](Record r, const Entry&) { return r.place.block ? Cell(int64_t{*r.place.block}) : Cell(); }),
        ofRecord("kind", "Kind", "The name within the block.",
                 [](Record r, const Entry&) -> Cell { return r.place.kind; }),
        ofStorage("storage_format", "Format", "How the tensor is stored, from its own shapes.",
                  [](const Storage& s) -> Cell { return s.format; }),
        ofStorage("stored_bytes", "Stored size", metric("stored_bytes").definition,
                  [](const Storage& s) {
                      return s.bytes == 0 && s.weights > 0 ? Cell() : Cell(static_cast<int64_t>(s.bytes));
                  }),
        ofMetric("bits_per_weight"),
        ofRecord("transform", "Transform", "What was undone to pair the tensor.",
                 [](Record, const Entry& e) -> Cell { return textOf(e.steps); }),
        ofMetric("saturation_rate"),
        ofRecord("code_histogram", "Code shares", "The share of each code, lowest first.", codeShares),
        ofMetric("weighted_relative_squared_error"),
        ofMetric("lora_rank"),
        ofMetric("lora_alpha"),
        ofMetric("lora_scale"),
        ofMetric("delta_max_abs"),
        ofMetric("delta_mean_abs"),
        ofMetric("delta_retained"),
        ofMetric("output_snr_db"),
        ofMetric("harm"),
    };
}

} // namespace

const std::vector<Column>& allColumns() {
    static const std::vector<Column> columns = makeColumns();
    return columns;
}

std::vector<TableRow> allRows(const Report& report) {
    std::vector<TableRow> rows;
    for (const CandidateId candidate : report.candidateIds()) {
        for (const TensorId tensor : report.tensorIds()) {
            if (report.tensors[tensor]->candidates[candidate].status != Status::Absent)
                rows.push_back({tensor, candidate});
        }
    }
    return rows;
}

} // namespace ql
