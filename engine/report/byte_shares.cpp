#include "engine/report/byte_shares.h"

#include "engine/core/text.h"

#include <map>
#include <ranges>

namespace ql {
namespace {

/// Past so many, the smallest are added up in one row.
constexpr size_t kMostShares = 10;

std::string shareNameOf(const TensorRecord& record) {
    constexpr std::string_view kMainStack = "main_blocks.";
    if (!record.isMatrix())
        return "norms and biases";
    if (!record.place.block)
        return std::string(withoutSuffix(record.name, ".weight"));
    if (record.place.expert)
        return "experts";
    return record.subsystem.substr(record.subsystem.starts_with(kMainStack) ? kMainStack.size() : 0);
}

} // namespace

std::vector<ByteShare> byteSharesOf(const Report& report, CandidateId candidate) {
    struct Members {
        std::vector<const Entry*> entries;
        uint64_t bytes = 0;
    };
    std::map<std::string, Members> byName;
    for (const TensorId tensor : report.tensorIds()) {
        if (const Entry& entry = report.entryOf(tensor, candidate); entry.storage->bytes > 0) {
            Members& members = byName[shareNameOf(*report.tensors[tensor])];
            members.entries.push_back(&entry);
            members.bytes += entry.storage->bytes;
        }
    }
    std::vector<std::pair<std::string, Members>> groups(std::from_range, byName | std::views::as_rvalue);
    std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.second.bytes; });
    if (groups.size() > kMostShares) {
        auto& [name, rest] = groups[kMostShares - 1];
        name = "all others";
        for (const auto& small : groups | std::views::drop(kMostShares))
            rest.entries.append_range(small.second.entries);
        groups.resize(kMostShares);
    }

    std::vector<ByteShare> shares;
    for (const auto& [name, members] : groups) {
        ByteShare& share = shares.emplace_back(ByteShare{.name = name});
        std::map<std::string, uint64_t> bytesOfFormat;
        for (const Entry* entry : members.entries) {
            share.totals.add(*entry, false);
            bytesOfFormat[entry->storage->format] += entry->storage->bytes;
        }
        share.formats.assign_range(bytesOfFormat | std::views::keys);
        std::ranges::stable_sort(share.formats, std::greater(),
                                 [&](const std::string& format) { return bytesOfFormat.at(format); });
    }
    return shares;
}

TextTable byteSharesTable(std::span<const ByteShare> shares) {
    double allBytes = 0;
    for (const ByteShare& share : shares)
        allBytes += static_cast<double>(share.totals.storedBytes);
    TextTable table{{{"Part"}, {"Types"}, {"Weights", true}, {"Bits/weight", true}, {"Size", true}, {"Share", true}},
                    {}};
    for (const auto& [name, totals, formats] : shares) {
        const std::optional<double> bits = metric("bits_per_weight").of(totals);
        table.rows.push_back({name, join(formats, ", "), humanCount(static_cast<uint64_t>(totals.storedWeights)),
                              bits ? fixedNumber(*bits, 2) : "", humanBytes(totals.storedBytes),
                              percent(static_cast<double>(totals.storedBytes) / allBytes)});
    }
    return table;
}

} // namespace ql
