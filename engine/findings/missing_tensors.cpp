// missing-tensor.

#include "engine/containers/stored_tensor.h"
#include "engine/core/name_tables.h"
#include "engine/findings/inspection.h"
#include "engine/overrides/families.h"
#include "engine/report/audit.h"
#include "engine/report/coverage.h"

#include <map>
#include <ranges>
#include <set>

namespace ql {
namespace {

constexpr std::string_view kDropped = "A loader fills in what is missing at random, or refuses the model. Check that "
                                      "no shard was left out, and that the quantizer knows these modules; ";

struct Count {
    int value = 0;
    std::string key;
};

/// The largest count that the config gives under one of these keys. One that starts with a dot may have any beginning.
Count declared(const Metadata& metadata, std::initializer_list<std::string_view> keys, int mostBelieved = 65536) {
    Count count;
    for (const auto& [key, value] : metadata) {
        const auto isKey = [&](std::string_view end) {
            return key == end || (end.starts_with('.') && key.ends_with(end));
        };
        if (const int own = std::ranges::any_of(keys, isKey) ? parseIndex(value).value_or(0) : 0; own > count.value)
            count = {own, key};
    }
    return count.value <= mostBelieved ? count : Count();
}

Count declaredBlocks(const ModelInfo& model) {
    return declared(model.metadata, {"num_hidden_layers", "text_config.num_hidden_layers", "n_layer", ".block_count"});
}

/// The blocks that predict further tokens. A GGUF counts them among the others, and a config does not.
Count declaredPredictionBlocks(const ModelInfo& model) {
    return declared(model.metadata, {"num_nextn_predict_layers", "mtp_num_hidden_layers", ".mtp_num_hidden_layers",
                                     ".nextn_predict_layers"});
}

bool hasDefect(const ModelInfo& model, Defect::Kind kind) {
    return model.audit && std::ranges::contains(model.audit->defects, kind, &Defect::kind);
}

bool wasHeldAgainstConfig(const ModelInfo& model) {
    return model.audit && std::ranges::contains(model.audit->checks, AuditCheck{AuditCheck::Kind::Structure});
}

/// The model has the row's tensor.
bool isStored(const Entry& entry) {
    return entry.status != Status::Absent && entry.status != Status::OnlyInReference;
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
    const int blocks = declaredBlocks(model.info).value;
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
    if (hasDefect(model.info, Defect::Kind::CopyUnderPrefix)) // which says what they are
        return;
    TensorIds added =
        model.report.reference.value().problems.empty() ? unpaired(model, Status::OnlyInCandidate) : TensorIds();
    // AutoGPTQ and GPTQModel give every layer a bias of zeros, which changes nothing.
    std::erase_if(added, [&](TensorId tensor) {
        return model.record(tensor).name.ends_with(".bias") && model.mayBeAllZero(tensor);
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
    const int tokens = declared(metadata, {"vocab_size", ".vocab_size"}, 1 << 24).value;
    const bool isCausal = model.isGguf() || contains(valueOf(metadata, "architectures").value_or(""), "ForCausalLM");
    // A draft model of one block borrows both from the model that it drafts for.
    if (tokens == 0 || !isCausal || declaredBlocks(model.info).value < 2)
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

void findLostBlocks(Inspection& model) {
    const Count blocks = declaredBlocks(model.info);
    const Count predicting = declaredPredictionBlocks(model.info);
    const Pattern& besideText = NameTables::builtIn().outsideGguf;
    std::map<std::string, std::set<int>> stacks;
    for (const TensorId tensor : model.where([](const TensorRecord& record, const Entry& entry) {
             return record.place.block && record.place.expert.value_or(0) == 0 && isStored(entry);
         })) {
        // Against a reference the rows have its names, which may number the blocks otherwise.
        const NameParts place = splitName(model.record(tensor).nameIn(model.entry(tensor)));
        if (place.block)
            stacks[place.stack].insert(*place.block);
    }
    const bool hasPredictionStack =
        std::ranges::any_of(stacks | std::views::keys, [](const std::string& stack) { return stack.contains("mtp"); });
    std::erase_if(stacks, [&](const auto& stack) { return besideText.matches(stack.first); });
    const auto deepest = std::ranges::max_element(stacks, {}, [](const auto& stack) { return stack.second.size(); });
    if (deepest == stacks.end() || (stacks.size() > 1 && *deepest->second.rbegin() + 1 != blocks.value))
        return;

    // llama.cpp can take the blocks that predict further tokens from a file of their own.
    if (model.isGguf() && predicting.value > 0 && *deepest->second.begin() == blocks.value - predicting.value)
        return;

    const std::string counts = concat("The config has ", blocks.value, " blocks (", blocks.key, ")");
    if (const std::vector<int> absent = absentFrom(deepest->second, blocks.value); !absent.empty()) {
        const bool arePredicting = model.isGguf() && absent.front() >= blocks.value - predicting.value;
        model.add(
            FindingCode::MissingTensor, Severity::Error, {},
            concat(counts, ", but ", deepest->first, " lacks ", rangesText(absent)),
            arePredicting
                ? concat("The count includes ", predicting.value, " for predicting further tokens (", predicting.key,
                         "), which a fine-tune often loses, and llama.cpp b9222 refuses the file. Convert it without "
                         "MTP, or restore those tensors.")
                : concat(kDropped, "then export the model again."));
    } else if (!model.isGguf() && !model.report.reference && predicting.value > 0 && !hasPredictionStack &&
               !deepest->second.contains(blocks.value)) {
        model.add(
            FindingCode::MissingTensor, Severity::Info, {},
            concat("The config has ", predicting.key, " ", predicting.value,
                   ", but no block for predicting further tokens is stored"),
            "The model runs without it, but not with speculative decoding by MTP, and a GGUF made from it may count a "
            "block that it lacks. Set it to 0, or copy those tensors over from the original.");
    }
}

void findLostExperts(Inspection& model) {
    const int experts = declared(model.info.metadata, {"num_experts", "num_local_experts", "n_routed_experts",
                                                       "text_config.num_experts", "text_config.num_local_experts"})
                            .value;
    struct Bank {
        TensorId first;
        std::vector<int> experts;
    };
    std::map<std::tuple<int, std::string_view, std::string_view>, Bank> banks;
    for (const TensorId tensor : model.where([&](const TensorRecord& record, const Entry& entry) {
             return experts > 0 && record.place.block && record.place.expert && isStored(entry);
         })) {
        const NameParts& place = model.record(tensor).place;
        banks.try_emplace({place.block.value(), place.stack, place.kind}, Bank{tensor, {}})
            .first->second.experts.push_back(place.expert.value());
    }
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
    if (model.report.reference) {
        if (pairsNothing(model.report, model.candidate().value())) // which is a finding already
            return;
        findLost(model);
        findAdded(model);
    }
    // The numbering and the config tell what should be there, whatever the architecture.
    const bool hasEveryRow = !model.report.isImported() && !model.info.isFromResults &&
                             (!model.report.reference || model.report.isComplete());
    if (!hasEveryRow || !model.info.problems.empty() || model.info.isAdapter ||
        model.hasFinding(FindingCode::MissingTensor, Severity::Error))
        return;
    findLostBlocks(model);
    findLostExperts(model);
    if (!wasHeldAgainstConfig(model.info) && !model.report.reference)
        findLostVocabulary(model);
}

} // namespace ql
