#include "engine/figures/sheets.h"

#include "engine/core/text.h"
#include "engine/report/summary.h"

#include <set>

namespace ql {
namespace {

/// Names without structure could ask for any size. Past these, the last row or column takes all the rest.
constexpr size_t kMaxNamedRows = 200;
constexpr size_t kMaxNumbered = 1024;

bool needsAttention(const TensorRecord& record) {
    return std::ranges::any_of(record.candidates, [](const Entry& entry) {
        return isFailure(entry.status) || (entry.sums && entry.sums->nonFiniteErrors > 0);
    });
}

/// Attention above the feed-forward layers, as data flows, and vectors last.
struct KindKey {
    int rank;
    std::string_view kind;

    explicit KindKey(const TensorRecord& record)
        : rank((record.isMatrix() ? 0 : 2) +
               (record.subsystem.ends_with("attention") || record.subsystem == "input_projection" ? 0 : 1)),
          kind(record.place.kind) {}
    bool operator<(const KindKey& other) const {
        return rank != other.rank ? rank < other.rank : naturalLess(kind, other.kind);
    }
};

/// Numbers the distinct keys of some tensors in their order.
template <class Key, class KeyOf>
std::map<Key, size_t> numberKeys(const Report& report, const std::vector<TensorId>& tensors, size_t limit,
                                 const KeyOf& keyOf) {
    std::map<Key, size_t> numbers;
    for (const TensorId tensor : tensors)
        numbers.try_emplace(keyOf(*report.tensors[tensor]));
    for (size_t next = 0; auto& [key, number] : numbers)
        number = std::min(next++, limit - 1);
    return numbers;
}

template <class Key, class KeyOf, class LabelOf>
Sheet makeSheet(const Report& report, const std::vector<TensorId>& tensors, Sheet sheet, const KeyOf& keyOf,
                const LabelOf& labelOf, bool withEveryBlock = false) {
    const auto blockOf = [](const TensorRecord& record) { return record.place.block.value_or(0); };
    const auto rows =
        numberKeys<Key>(report, tensors, sheet.rows == Sheet::Rows::Experts ? kMaxNumbered : kMaxNamedRows, keyOf);
    auto columns = numberKeys<int>(report, tensors, kMaxNumbered, blockOf);
    const auto last = static_cast<size_t>(columns.rbegin()->first);
    for (size_t block = 0; withEveryBlock && last < kMaxNumbered && block <= last; ++block)
        columns[static_cast<int>(block)] = block;
    for (const auto& [key, row] : rows) {
        if (row == sheet.rowLabels.size())
            sheet.rowLabels.push_back(labelOf(key));
        else
            sheet.rowLabels.back() = "all others";
    }
    for (const auto& [block, column] : columns) {
        if (column == sheet.blocks.size() && sheet.rows != Sheet::Rows::Tensors)
            sheet.blocks.push_back(block);
    }
    sheet.cells.resize(sheet.rowLabels.size() * sheet.columns());
    for (const TensorId tensor : tensors) {
        const TensorRecord& record = *report.tensors[tensor];
        sheet.cells[rows.at(keyOf(record)) * sheet.columns() + columns.at(blockOf(record))].push_back(tensor);
    }
    return sheet;
}

Sheet sheetByKind(const Report& report, const std::vector<TensorId>& tensors, Sheet sheet, bool withEveryBlock) {
    return makeSheet<KindKey>(
        report, tensors, std::move(sheet), [](const TensorRecord& record) { return KindKey(record); },
        [](const KindKey& key) { return std::string(key.kind); }, withEveryBlock);
}

} // namespace

std::vector<Sheet> layOutSheets(const Report& report, bool withVectors, bool withEveryBlock) {
    withVectors |= std::ranges::none_of(report.tensors, [](const RecordPtr& record) { return record->isMatrix(); });
    std::set<std::pair<std::string_view, std::string_view>> shownKinds;
    for (const RecordPtr& record : report.tensors) {
        if (withVectors || record->isMatrix() || needsAttention(*record))
            shownKinds.emplace(record->place.stack, record->place.kind);
    }
    std::map<std::string_view, std::vector<TensorId>> ofStack;
    std::vector<TensorId> outside;
    for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
        const NameParts& place = report.tensors[tensor]->place;
        if (shownKinds.contains({place.stack, place.kind}))
            (place.block ? ofStack[place.stack] : outside).push_back(tensor);
    }

    std::vector<Sheet> sheets;
    for (const std::string& stack : stacksOf(report)) {
        std::vector<TensorId>& tensors = ofStack[stack];
        const std::string title = stack.empty() || stack == "blocks" ? "Block" : "Block of " + stack;
        if (!tensors.empty())
            sheets.push_back(
                sheetByKind(report, tensors, {.rows = Sheet::Rows::Kinds, .title = title}, withEveryBlock));
        std::erase_if(tensors, [&](TensorId tensor) { return !report.tensors[tensor]->place.expert; });
        if (!tensors.empty()) {
            sheets.push_back(makeSheet<int>(
                report, tensors, {.rows = Sheet::Rows::Experts, .title = title + ", by expert"},
                [](const TensorRecord& record) { return record.place.expert.value_or(0); },
                [](int expert) { return std::to_string(expert); }));
        }
    }
    if (!outside.empty())
        sheets.push_back(sheetByKind(report, outside, {.rows = Sheet::Rows::Tensors}, false));
    return sheets;
}

} // namespace ql
