#pragma once

#include "engine/core/error.h"
#include "engine/report/import/limits.h"
#include "engine/report/report.h"

#include <deque>
#include <unordered_map>

namespace ql {

constexpr CountLimits kImportLimits{.candidates = 256, .entries = 2'000'000};

/// Collects what a file says of its tensors, in any order, into a report.
class Importer {
public:
    explicit Importer(Origin origin) : report{.origin = origin} {}

    // Each adds it if it is new.
    size_t candidateLabelled(const std::string& label);
    TensorRecord& record(const std::string& name);
    /// It starts as absent.
    static Entry& entry(TensorRecord& record, size_t candidate = 0);

    /// Orders and places the tensors, and totals the models.
    Report finish();

    Report report;

private:
    std::deque<TensorRecord> m_records;
    std::unordered_map<std::string, size_t> m_places;
};

/// "bf16" for "torch.bfloat16" or "BF16"; an unknown name as it is.
std::string plainFormatOf(std::string_view dtype);
bool isPlainFormat(std::string_view format);
/// Sets the layout and the ggml type, for a file that gives only the format's name.
void deriveLayout(Storage& storage);
/// An entry for a row that does not parse.
Entry damagedEntry(const Error& error);
/// A tensor of a plain dtype or a ggml type. Without bytes if the type is unknown.
Storage storageOf(const std::string& name, std::string_view type, const Shape& shape);

/// Nothing unless it is a list of sizes, whose product is within the limit.
std::optional<Shape> checkedShape(const std::vector<std::optional<int64_t>>& dims);

} // namespace ql
