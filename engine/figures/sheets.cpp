#include "engine/figures/sheets.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <unordered_map>
#include <utility>

namespace ql {
namespace {

/// Names without structure could ask for any size. Past these, the last row or column takes all the rest.
constexpr size_t kMaxNamedRows = 200;
constexpr size_t kMaxNumbered = 1024;

/// The tensors of one kind in one stack.
struct Kind {
    const Spot* first = nullptr;
    bool isWanted = false;
    int64_t weights = 0;
    std::vector<TensorId> tensors;

    [[nodiscard]] const NameParts& place() const { return *first->place; }
    /// Attention above the feed-forward layers, as data flows, and vectors last.
    bool operator<(const Kind& other) const {
        const auto rankOf = [](const Spot* spot) { return std::pair(!spot->isMatrix, !spot->comesEarly); };
        return rankOf(first) != rankOf(other.first) ? rankOf(first) < rankOf(other.first)
                                                    : naturalLess(place().kind, other.place().kind);
    }
};

/// The distinct numbers among some, in order.
class Numbering {
public:
    void add(int number) { m_places.try_emplace(number); }
    /// Returns the numbers that have a place of their own.
    std::vector<int> finish() {
        std::vector<int> numbers;
        for (const auto& [number, place] : m_places)
            numbers.push_back(number);
        std::ranges::sort(numbers);
        for (size_t i = 0; i < numbers.size(); ++i)
            m_places[numbers[i]] = std::min(i, kMaxNumbered - 1);
        numbers.resize(std::min(numbers.size(), kMaxNumbered));
        return numbers;
    }
    [[nodiscard]] size_t count() const { return m_places.size(); }
    [[nodiscard]] size_t placeOf(int number) const { return m_places.at(number); }

private:
    std::unordered_map<int, size_t> m_places;
};

class SheetMaker {
public:
    SheetMaker(std::span<const Spot> spots, bool withEveryBlock) : m_spots(spots), m_withEveryBlock(withEveryBlock) {}

    [[nodiscard]] Sheet byKind(const std::vector<Kind>& kinds, Sheet sheet) const {
        const Numbering columns = numberBlocks(kinds, sheet, false);
        for (const Kind& kind : std::span(kinds).first(std::min(kinds.size(), kMaxNamedRows)))
            sheet.rowLabels.push_back(kind.place().kind);
        if (kinds.size() > kMaxNamedRows)
            sheet.rowLabels.back() = "all others";
        sheet.cells.resize(sheet.rowLabels.size() * sheet.columns());
        for (size_t row = 0; row < kinds.size(); ++row) {
            for (const TensorId tensor : kinds[row].tensors)
                sheet.cells[std::min(row, kMaxNamedRows - 1) * sheet.columns() + columns.placeOf(m_spots[tensor].block)]
                    .push_back(tensor);
        }
        return sheet;
    }

    /// Without rows if there are no experts.
    [[nodiscard]] Sheet byExpert(const std::vector<Kind>& kinds, Sheet sheet) const {
        const Numbering columns = numberBlocks(kinds, sheet, true);
        Numbering rows;
        forEach(kinds, true, [&](TensorId tensor) { rows.add(m_spots[tensor].expert); });
        for (const int expert : rows.finish())
            sheet.rowLabels.push_back(std::to_string(expert));
        if (rows.count() > kMaxNumbered)
            sheet.rowLabels.back() = "all others";
        sheet.cells.resize(sheet.rowLabels.size() * sheet.columns());
        forEach(kinds, true, [&](TensorId tensor) {
            sheet.cells[rows.placeOf(m_spots[tensor].expert) * sheet.columns() + columns.placeOf(m_spots[tensor].block)]
                .push_back(tensor);
        });
        return sheet;
    }

private:
    void forEach(const std::vector<Kind>& kinds, bool onlyExperts, const auto& visit) const {
        for (const Kind& kind : kinds) {
            for (const TensorId tensor : kind.tensors) {
                if (!onlyExperts || m_spots[tensor].expert >= 0)
                    visit(tensor);
            }
        }
    }

    Numbering numberBlocks(const std::vector<Kind>& kinds, Sheet& sheet, bool onlyExperts) const {
        Numbering columns;
        int last = -1;
        forEach(kinds, onlyExperts, [&](TensorId tensor) {
            columns.add(m_spots[tensor].block);
            last = std::max(last, m_spots[tensor].block);
        });
        for (int block = 0; m_withEveryBlock && !onlyExperts && std::cmp_less(last, kMaxNumbered) && block < last;
             ++block)
            columns.add(block);
        sheet.blocks = columns.finish();
        if (sheet.rows == Sheet::Rows::Tensors)
            sheet.blocks.clear();
        return columns;
    }

    std::span<const Spot> m_spots;
    bool m_withEveryBlock;
};

} // namespace

Spot::Spot(const NameParts& where, std::string_view subsystem)
    : place(&where), kindKey(std::hash<std::string>()(where.kind) * 31 +
                             (where.block ? 1 + std::hash<std::string>()(where.stack) : 0)),
      block(where.block.value_or(0)), expert(where.expert.value_or(-1)),
      comesEarly(subsystem.ends_with("attention") || subsystem == "input_projection") {}

std::vector<Sheet> layOutSheets(std::span<const Spot> spots, bool withEveryBlock) {
    std::unordered_map<size_t, Kind> kinds;
    const bool wantsAll = std::ranges::none_of(spots, &Spot::isMatrix);
    for (const TensorId tensor : IdRange<TensorId>(spots.size())) {
        const Spot& spot = spots[tensor];
        if (spot.isLeftOut)
            continue;
        Kind& kind = kinds.try_emplace(spot.kindKey, Kind{&spot}).first->second;
        kind.isWanted |= wantsAll || spot.isWanted;
        kind.weights += spot.weights;
        kind.tensors.push_back(tensor);
    }
    StackSizes sizes;
    std::map<std::string_view, std::vector<Kind>> ofStack;
    std::vector<Kind> outside;
    for (auto& [key, kind] : kinds) {
        sizes.add(kind.place(), kind.weights);
        if (kind.isWanted)
            (kind.place().block ? ofStack[kind.place().stack] : outside).push_back(std::move(kind));
    }

    const bool hasSeveralStacks = ofStack.size() > 1;
    const SheetMaker maker(spots, withEveryBlock);
    std::vector<Sheet> sheets;
    for (const std::string& stack : sizes.largestFirst()) {
        std::vector<Kind>& own = ofStack[stack];
        std::sort(own.begin(), own.end());
        const std::string title = stack.empty() || !hasSeveralStacks ? "Block" : stack;
        sheets.push_back(maker.byKind(own, {.rows = Sheet::Rows::Kinds, .title = title}));
        sheets.push_back(maker.byExpert(own, {.rows = Sheet::Rows::Experts, .title = title + ", by expert"}));
    }
    std::sort(outside.begin(), outside.end());
    sheets.push_back(maker.byKind(outside, {.rows = Sheet::Rows::Tensors}));
    std::erase_if(sheets, [](const Sheet& sheet) { return sheet.rowLabels.empty(); });
    return sheets;
}

bool concerns(const TensorRecord& record, std::span<const CandidateId> candidates) {
    return std::ranges::any_of(
        candidates, [&](CandidateId candidate) { return record.candidates[candidate].status != Status::Absent; });
}

bool deservesAPlace(const TensorRecord& record, std::span<const CandidateId> candidates) {
    return record.isMatrix() || std::ranges::any_of(candidates, [&](CandidateId candidate) {
               const Entry& entry = record.candidates[candidate];
               return isFailure(entry.status) || std::ranges::any_of(entry.diagnoses, &Diagnosis::isDamage) ||
                      (entry.sums && entry.sums->nonFiniteErrors > 0);
           });
}

std::vector<Sheet> layOutSheets(const Report& report, std::span<const CandidateId> candidates, bool withVectors) {
    std::vector<Spot> spots(report.tensors.size());
    parallelRuns(spots.size(), [&](size_t tensor) {
        const TensorRecord& record = *report.tensors[tensor];
        Spot& spot = spots[tensor] = {record.place, record.subsystem};
        spot.weights = record.elements();
        spot.isMatrix = record.isMatrix();
        spot.isWanted = withVectors || deservesAPlace(record, candidates);
        spot.isLeftOut = !concerns(record, candidates);
    });
    return layOutSheets(spots, false);
}

} // namespace ql
