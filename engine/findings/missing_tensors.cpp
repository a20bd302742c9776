// missing-tensor.

#include "engine/containers/stored_tensor.h"
#include "engine/core/name_tables.h"
#include "engine/findings/inspection.h"
#include "engine/overrides/families.h"

#include <map>
#include <set>

namespace ql {
namespace {

constexpr std::string_view kDropped =
    "A loader fills in what is missing at random, or refuses the model. Most likely the "
    "quantizer did not know these modules, or a shard was left out; ";

void findUnpaired(Inspection& model) {
    const NameTables& tables = NameTables::builtIn();
    const bool hasGguf = model.isGguf() || valueOf(model.report.reference.value().metadata, "general.architecture");
    const auto unpaired = [&](Status status) {
        return model.where([&](const TensorRecord& record, const Entry& entry) {
            // AutoGPTQ and GPTQModel give every layer a bias of zeros.
            const bool isAddedBias =
                status == Status::OnlyInCandidate && record.name.ends_with(".bias") && model.info.quantized;
            return entry.status == status && !isAddedBias && !tables.notWeights.matches(record.name) &&
                   !(hasGguf && tables.outsideGguf.matches(record.name));
        });
    };
    // Tensors of a file that does not open are said to be damaged already.
    if (const TensorIds lost = unpaired(Status::OnlyInReference); !lost.empty() && model.info.problems.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, lost,
                  concat("The reference has ", model.named(lost), ", and this model does not"),
                  concat(kDropped, "copy them over from the original, unless they were dropped on purpose."));
    if (const TensorIds added = unpaired(Status::OnlyInCandidate);
        !added.empty() && model.report.reference.value().problems.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, added,
                  concat("This model has ", model.named(added),
                         ", and the reference does not, so nothing checks their values"),
                  "Most likely they were renamed, or the reference is another variant of the model; check that "
                  "the loader expects them.");
    const TensorIds resized = model.where([](const TensorRecord& record, const Entry& entry) {
        return entry.status == Status::ShapeMismatch && !record.place.block && !entry.diagnosis;
    });
    if (!resized.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, resized,
                  concat("Part of ", model.named(resized), " is on one side only (",
                         model.entry(resized.front()).message(), ")"),
                  "Most likely tokens were added or removed; use the model that this was made from as the reference.");
}

/// The largest count that the config gives under one of these keys.
int declared(const Metadata& metadata, std::initializer_list<std::string_view> keys) {
    int count = 0;
    for (const auto& [key, value] : metadata) {
        if (std::ranges::any_of(keys, [&own = key](std::string_view end) {
                return own == end || (end.starts_with('.') && own.ends_with(end));
            }))
            count = std::max(count, parseIndex(value).value_or(0));
    }
    constexpr int kMostBelieved = 65536;
    return count <= kMostBelieved ? count : 0;
}

std::vector<int> absentFrom(const std::set<int>& present, int count) {
    std::vector<int> absent;
    for (int index = 0; index < count; ++index) {
        if (!present.contains(index))
            absent.push_back(index);
    }
    return absent;
}

/// Without a reference, the numbering and the config tell what should be there.
void findGaps(Inspection& model) {
    const Metadata& metadata = model.info.metadata;
    const int blocks =
        declared(metadata, {"num_hidden_layers", "text_config.num_hidden_layers", "n_layer", ".block_count"});
    const int experts = declared(metadata, {"num_experts", "num_local_experts", "n_routed_experts",
                                            "text_config.num_experts", "text_config.num_local_experts"});
    struct Bank {
        TensorId first;
        std::vector<int> experts;
    };
    std::map<std::tuple<int, std::string_view, std::string_view>, Bank> banks;
    std::map<std::string, std::set<int>> stacks;
    for (const TensorId tensor : model.where([](const TensorRecord& record, const Entry& entry) {
             return record.place.block && entry.status != Status::Absent;
         })) {
        const NameParts& place = model.record(tensor).place;
        stacks[place.stack].insert(place.block.value());
        if (place.expert && experts > 0)
            banks.try_emplace({place.block.value(), place.stack, place.kind}, Bank{tensor, {}})
                .first->second.experts.push_back(*place.expert);
    }
    const auto deepest = std::ranges::max_element(stacks, {}, [](const auto& stack) { return stack.second.size(); });
    const bool isMain = deepest != stacks.end() && (stacks.size() == 1 || *deepest->second.rbegin() + 1 == blocks);
    if (const std::vector<int> absent = isMain ? absentFrom(deepest->second, blocks) : std::vector<int>();
        !absent.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, {},
                  concat("The config has ", blocks, " blocks, but ", deepest->first, " lacks ", rangesText(absent)),
                  concat(kDropped, "export the model again."));

    TensorIds incomplete;
    std::string example;
    for (const auto& [key, bank] : banks) {
        const std::vector<int> absent = absentFrom({bank.experts.begin(), bank.experts.end()}, experts);
        if (absent.empty())
            continue;
        incomplete.push_back(bank.first);
        if (example.empty())
            example = concat(std::get<2>(key), " of block ", std::get<0>(key), " lacks ", rangesText(absent));
    }
    if (!incomplete.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, incomplete,
                  concat("The config has ", experts, " experts, but ", example,
                         incomplete.size() > 1
                             ? concat(", and others are missing in ", counted(incomplete.size() - 1, "more place"))
                             : ""),
                  concat(kDropped, "export the model again."));
}

} // namespace

void findMissingTensors(Inspection& model) {
    if (model.report.reference)
        findUnpaired(model);
    else if (!model.report.isImported() && model.info.problems.empty() && !model.info.isAdapter)
        findGaps(model);
}

} // namespace ql
