#include "engine/report/ladder_text.h"

#include "engine/core/text.h"
#include "engine/report/finding_text.h"
#include "engine/report/model_facts.h"

#include <ranges>

namespace ql {
namespace {

struct Cell {
    std::string text;
    std::optional<double> number;
};

struct Column {
    TextTable::Heading heading;
    std::function<Cell(const Rung&)> cellOf;
};

Cell decibelCell(std::optional<double> snr) {
    return {snr ? defaultMetric().text(*snr) : "", snr};
}

std::string remarkOn(const Report& report, const Ladder& ladder, const Rung& rung, const ShortLabels& labels) {
    std::vector<std::string> remarks;
    if (const Finding* finding = gravestFinding(report, rung.candidate);
        finding != nullptr && finding->severity != Severity::Info)
        remarks.emplace_back(findingTitle(finding->code));
    if (rung.beatenBy)
        remarks.push_back("Beaten by " + labels[*rung.beatenBy]);
    if (!rung.divergence && ladder.hasDivergences()) {
        remarks.emplace_back(report.candidates[rung.candidate].output->divergence ? "KL measured on another text"
                                                                                  : "KL not measured");
    }
    return join(remarks, "; ");
}

size_t countOf(const Ladder& ladder, const std::function<bool(const Rung&)>& test) {
    return static_cast<size_t>(std::ranges::count_if(ladder.rungs, test));
}

/// The smallest sound file that is not clearly further from the reference than `best`; null if that is `best` itself.
const Rung* smallerEqualOf(const Report& report, const Ladder& ladder, const Rung& best) {
    const auto found = std::ranges::find_if(ladder.rungs, [&](const Rung& rung) {
        const std::optional<PairedDifference> gap =
            pairedDifference(*report.candidates[rung.candidate].output, *report.candidates[best.candidate].output);
        return rung.bytes > 0 && rung.bytes < best.bytes && !rung.isBroken && gap && !gap->isClear();
    });
    return found == ladder.rungs.end() ? nullptr : &*found;
}

} // namespace

LadderTable ladderTable(const Report& report, const Ladder& ladder, std::span<const Summary> summaries) {
    const ShortLabels labels(report);
    const auto modelOf = [&](const Rung& rung) -> const ModelInfo& { return report.candidates[rung.candidate]; };
    const auto size = [](const Rung& rung) {
        return rung.bytes > 0 ? Cell{humanBytes(rung.bytes), static_cast<double>(rung.bytes)} : Cell();
    };
    const auto bits = [&](const Rung& rung) {
        const std::optional<double> value = modelOf(rung).bitsPerWeight();
        return Cell{value ? fixedNumber(*value, 2) : "", value};
    };
    const auto divergence = [](const Rung& rung) {
        return rung.divergence ? Cell{divergenceText(*rung.divergence), rung.divergence->mean} : Cell();
    };
    const auto agreement = [](const Rung& rung) {
        return rung.divergence ? Cell{agreementText(*rung.divergence), rung.divergence->top1Agreement} : Cell();
    };
    const std::vector<Column> columns{
        {{"File"}, [&](const Rung& rung) { return Cell{labels[rung.candidate]}; }},
        {{"Type"}, [&](const Rung& rung) { return Cell{typeAndMethodOf(modelOf(rung))}; }},
        {{"Size", true}, size},
        {{"bpw", true}, bits},
        {{"KL divergence", true}, divergence},
        {{"Top-1", true}, agreement},
        {{"SNR", true},
         [&](const Rung& rung) { return decibelCell(defaultMetric().of(summaries[rung.candidate].all)); }},
        {{"Weighted SNR", true},
         [&](const Rung& rung) { return decibelCell(weightedSnrDb(summaries[rung.candidate].all)); }},
        {{"Remark"}, [&](const Rung& rung) { return Cell{remarkOn(report, ladder, rung, labels)}; }}};

    LadderTable table;
    table.text.rows.resize(ladder.rungs.size());
    table.numbers.resize(ladder.rungs.size());
    for (const Column& column : columns) {
        const auto cells = ladder.rungs | std::views::transform(column.cellOf) | std::ranges::to<std::vector>();
        if (std::ranges::all_of(cells, &std::string::empty, &Cell::text))
            continue;
        table.text.headings.push_back(column.heading);
        for (size_t row = 0; row < cells.size(); ++row) {
            table.text.rows[row].push_back(cells[row].text);
            table.numbers[row].push_back(cells[row].number);
        }
    }
    return table;
}

std::optional<OutputVerdict> ladderVerdict(const Report& report, const Ladder& ladder) {
    if (ladder.rungs.size() <= 2)
        return outputVerdict(report, ladder.candidates());
    if (!ladder.hasDivergences())
        return std::nullopt;
    const ShortLabels labels(report);
    std::vector<std::string> worthwhile;
    for (const Rung& rung : ladder.rungs) {
        if (rung.divergence && rung.bytes > 0 && !rung.isBroken && !rung.beatenBy)
            worthwhile.push_back(labels[rung.candidate]);
    }
    std::vector<std::string> others;
    const auto addOthers = [&](size_t count, std::string_view ofOne, std::string_view ofSeveral) {
        if (count > 0)
            others.push_back(concat(counted(count, "file"), " ", count == 1 ? ofOne : ofSeveral, "."));
    };
    addOthers(countOf(ladder, [](const Rung& rung) { return rung.beatenBy.has_value(); }),
              "is beaten by one that is no larger", "are beaten by one that is no larger");
    addOthers(countOf(ladder, &Rung::isBroken), "has an error", "have errors");
    addOthers(countOf(ladder, [](const Rung& rung) { return !rung.isBroken && (!rung.divergence || rung.bytes == 0); }),
              "is not ranked", "are not ranked");

    if (worthwhile.empty())
        return OutputVerdict{"No file can be recommended.", join(others, " ")};
    if (others.empty())
        return OutputVerdict{"No file is beaten by a smaller one.", "Take the largest that fits."};
    if (worthwhile.size() == 1)
        return OutputVerdict{concat(worthwhile.front(), " is the one to take."), join(others, " ")};
    return OutputVerdict{concat(worthwhile.size(), " of ", ladder.rungs.size(), " files are worth their size."),
                         concat("From the smallest: ", join(worthwhile, ", "), ". ", join(others, " "))};
}

std::optional<OutputVerdict> budgetVerdict(const Report& report, const Ladder& ladder, uint64_t bytes) {
    const ShortLabels labels(report);
    const auto fits = [bytes](const Rung& rung) { return rung.bytes > 0 && rung.bytes <= bytes && !rung.isBroken; };
    if (countOf(ladder, fits) == 0) {
        const auto smallest =
            std::ranges::find_if(ladder.rungs, [](const Rung& rung) { return rung.bytes > 0 && !rung.isBroken; });
        return OutputVerdict{concat("No sound file fits in ", humanBytes(bytes), "."),
                             smallest == ladder.rungs.end() ? ""
                                                            : concat("The smallest is ", labels[smallest->candidate],
                                                                     ", with ", humanBytes(smallest->bytes), ".")};
    }
    const Rung* best = ladder.bestWithin(bytes);
    if (best == nullptr)
        return std::nullopt;

    std::string reason = concat("It has ", humanBytes(best->bytes), " and a KL divergence of ",
                                divergenceText(best->divergence.value()), ". ");
    if (const Rung* smaller = smallerEqualOf(report, ladder, *best))
        reason += concat(labels[smaller->candidate], " is smaller, and cannot be told apart from it on this text. ");
    if (const size_t unmeasured = countOf(ladder, [&](const Rung& rung) { return fits(rung) && !rung.divergence; }))
        reason += concat("That leaves out ", counted(unmeasured, "file"), " without a KL divergence. ");
    return OutputVerdict{concat(labels[best->candidate], " is the best file that fits in ", humanBytes(bytes), "."),
                         reason + "The KV cache needs memory on top of that."};
}

} // namespace ql
