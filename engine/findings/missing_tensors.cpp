// missing-tensor.

#include "engine/containers/stored_tensor.h"
#include "engine/core/name_tables.h"
#include "engine/findings/inspection.h"
#include "engine/overrides/families.h"
#include "engine/report/coverage.h"

#include <map>
#include <set>

namespace ql {
namespace {

constexpr std::string_view kDropped = "A loader fills in what is missing at random, or refuses the model. Check that "
                                      "no shard was left out, and that the quantizer knows these modules; ";

/// The largest count that the config gives under one of these keys.
int declared(const Metadata& metadata, std::initializer_list<std::string_view> keys, int mostBelieved = 65536) {
    int count = 0;
    for (const auto& [key, value] : metadata) {
        if (std::ranges::any_of(keys, [&own = key](std::string_view end) {
                return own == end || (end.starts_with('.') && own.ends_with(end));
            }))
            count = std::max(count, parseIndex(value).value_or(0));
    }
    return count <= mostBelieved ? count : 0;
}

int declaredBlocks(const ModelInfo& model) {
    return declared(model.metadata, {"num_hidden_layers", "text_config.num_hidden_layers", "n_layer", ".block_count"});
}

/// Those that are on one side only, but for buffers and what llama.cpp's converter leaves out.
TensorIds unpaired(const Inspection& model, Status status) {
    const NameTables& tables = NameTables::builtIn();
    const bool hasGguf = model.isGguf() || valueOf(model.report.reference.value().metadata, "general.architecture");
    return model.where([&](const TensorRecord& record, const Entry& entry) {
        return entry.status == status && !tables.notWeights.matches(record.name) &&
               !tables.scalarScales.matches(record.name) && !(hasGguf && tables.outsideGguf.matches(record.name));
    });
}

void findLost(Inspection& model) {
    // The tensors of a file that does not open cannot be told from lost ones, and that file has its own verdict.
    const TensorIds lost = model.info.problems.empty() ? unpaired(model, Status::OnlyInReference) : TensorIds();
    if (lost.empty())
        return;
    // In an architecture that is not in the tables, a tensor may be there under a name that was not recognised.
    const bool mayBeRenamed = !unpaired(model, Status::OnlyInCandidate).empty() &&
                              !model
                                   .where([](const TensorRecord&, const Entry& entry) {
                                       return hasStep(entry.steps, Step::Kind::UnverifiedLayout);
                                   })
                                   .empty();
    // A text model loads without towers for images or sound, and without the blocks that predict further tokens.
    const Pattern& optionalParts = NameTables::builtIn().outsideGguf;
    const int blocks = declaredBlocks(model.info);
    const auto isNeeded = [&](TensorId tensor) {
        const TensorRecord& record = model.record(tensor);
        const bool isPastLastBlock = blocks > 0 && record.place.block >= blocks;
        return !mayBeRenamed && !isPastLastBlock && !optionalParts.matches(record.name);
    };
    for (const TensorIds& group : groupedBy(lost, isNeeded)) {
        const std::string seen = concat("The reference has ", model.named(group), ", and this model does not");
        if (isNeeded(group.front()))
            model.add(FindingCode::MissingTensor, Severity::Error, group, seen,
                      concat(kDropped, "or copy them over from the original."));
        else
            model.add(FindingCode::MissingTensor, Severity::Warning, group, seen,
                      "A loader may do without them, or know them under other names. Copy them over from the original, "
                      "unless they were dropped on purpose.");
    }
}

void findAdded(Inspection& model) {
    TensorIds added =
        model.report.reference.value().problems.empty() ? unpaired(model, Status::OnlyInCandidate) : TensorIds();
    // AutoGPTQ and GPTQModel give every layer a bias of zeros, which changes nothing.
    std::erase_if(added, [&](TensorId tensor) {
        const Entry& entry = model.entry(tensor);
        const bool isZero = std::ranges::contains(entry.diagnoses, Symptom::AllZero, &Diagnosis::symptom);
        return model.record(tensor).name.ends_with(".bias") && (isZero || entry.basis != Basis::Weights);
    });
    if (!added.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, added,
                  concat("This model has ", model.named(added), ", and the reference does not"),
                  "There is nothing to compare their values with. Check that the loader expects them, and that the "
                  "reference is the same variant of the model.");
}

std::vector<int> absentFrom(const std::set<int>& present, int count) {
    std::vector<int> absent;
    for (int index = 0; index < count; ++index) {
        if (!present.contains(index))
            absent.push_back(index);
    }
    return absent;
}

/// A language model has an embedding with a row for each token, and a head like it unless the two are tied. They are
/// known by their size, because they go by many names.
void findLostVocabulary(Inspection& model) {
    const Metadata& metadata = model.info.metadata;
    const int tokens = declared(metadata, {"vocab_size", ".vocab_size"}, 1 << 24);
    const bool isCausal = model.isGguf() || contains(valueOf(metadata, "architectures").value_or(""), "ForCausalLM");
    // A draft model of one block borrows both from the model that it drafts for.
    if (tokens == 0 || !isCausal || declaredBlocks(model.info) < 2)
        return;
    const TensorIds found = model.where([tokens](const TensorRecord& record, const Entry& entry) {
        // Configs pad the vocabulary a little, and the shape of what is not decoded is not known.
        const bool mayFit = !record.shape || (record.isMatrix() && 2 * std::ranges::max(*record.shape) > tokens);
        // Models for sound have a numbered list of embeddings.
        const bool isInBlock = record.place.block && !contains(record.place.stack, "embed");
        return entry.status != Status::Absent && !isInBlock && mayFit;
    });
    const bool isUntied = valueOf(metadata, "tie_word_embeddings") == "false";
    if (found.size() >= (isUntied ? 2 : 1))
        return;
    model.add(FindingCode::MissingTensor, Severity::Error, {},
              concat("The config has ", tokens, " tokens",
                     found.empty()
                         ? ", but the model has no embedding"
                         : " and does not tie the head to the embedding, but the model has only " + model.named(found)),
              concat(kDropped, "then export the model again."));
}

/// Without a reference, the numbering and the config tell what should be there.
void findGaps(Inspection& model) {
    const Metadata& metadata = model.info.metadata;
    const int blocks = declaredBlocks(model.info);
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
        model.add(FindingCode::MissingTensor, Severity::Error, {},
                  concat("The config has ", blocks, " blocks, but ", deepest->first, " lacks ", rangesText(absent)),
                  concat(kDropped, "then export the model again."));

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
        model.add(FindingCode::MissingTensor, Severity::Error, incomplete,
                  concat("The config has ", experts, " experts, but ", example,
                         incomplete.size() > 1
                             ? concat(", and others are missing in ", counted(incomplete.size() - 1, "more place"))
                             : ""),
                  concat(kDropped, "then export the model again."));
}

} // namespace

void findMissingTensors(Inspection& model) {
    if (!model.report.reference) {
        if (!model.report.isImported() && model.info.problems.empty() && !model.info.isAdapter) {
            findGaps(model);
            findLostVocabulary(model);
        }
    } else if (!pairsNothing(model.report, model.candidate().value())) { // which is a finding already
        findLost(model);
        findAdded(model);
    }
}

} // namespace ql
