#include "engine/audit/file_audit.h"

#include "engine/core/text.h"
#include "engine/report/audit_text.h"

namespace ql {
namespace {

std::vector<std::string> fileNamesOf(const Checkpoint& checkpoint) {
    std::vector<std::string> names;
    for (const auto& file : checkpoint.files)
        names.push_back(file->name);
    return names;
}

void auditFolder(const Model& model, Audit& audit) {
    const Checkpoint& checkpoint = model.checkpoint();
    const Leftovers& leftovers = checkpoint.leftovers;
    // mlx-lm, which is the only loader of its format, takes every model*.safetensors and reads no index.
    const bool isForIndexReaders = !model.hasRules() || model.overrides()->dialect != Dialect::Mlx;
    const bool indexLeadsElsewhere =
        std::ranges::find_first_of(leftovers.filesOfIndex, leftovers.weights) != leftovers.filesOfIndex.end();
    if (!leftovers.index.empty() && !indexLeadsElsewhere)
        audit.defects.push_back({.kind = Defect::Kind::StaleIndex,
                                 .settings = {{.file = leftovers.index}},
                                 .names = leftovers.filesOfIndex,
                                 .found = someOf(fileNamesOf(checkpoint)),
                                 // transformers prefers a single file to any index.
                                 .isCertain = isForIndexReaders && checkpoint.files.size() > 1});
    // Where shards are missing too, the download is incomplete, which is a finding already.
    const bool needsIndex = isForIndexReaders && !checkpoint.config.modelType.empty() && checkpoint.problems.empty();
    if (leftovers.lacksIndex && needsIndex)
        audit.defects.push_back({.kind = Defect::Kind::MissingIndex, .names = fileNamesOf(checkpoint)});
    if (!leftovers.weights.empty())
        audit.defects.push_back({.kind = Defect::Kind::SecondCopy,
                                 .names = leftovers.weights,
                                 .found = checkpoint.files.front()->name,
                                 .isCertain = false});
    if (leftovers.hasAdapter)
        audit.defects.push_back(
            {.kind = Defect::Kind::AdapterBesideModel, .names = {std::string(kAdapterConfigName)}, .isCertain = false});
}

/// As llama_model_loader checks them. It looks at the other keys only if split.count is above 1.
void auditSplit(const Checkpoint& checkpoint, Audit& audit) {
    const auto numberUnder = [&](std::string_view key) {
        return parseIndex(valueOf(checkpoint.metadata, key).value_or(""));
    };
    const auto expect = [&](std::string key, size_t expected) {
        const std::optional<int> stated = numberUnder(key);
        if (!stated || std::cmp_equal(*stated, expected))
            return true;
        audit.defects.push_back(
            {.kind = Defect::Kind::StaleSplit,
             .settings = {{checkpoint.files.front()->name, std::move(key), std::to_string(*stated)}},
             .expected = std::to_string(expected)});
        return false;
    };
    const bool isSplit = numberUnder("split.count") > 1 || checkpoint.files.size() > 1;
    if (isSplit && checkpoint.problems.empty())
        std::ignore = expect("split.count", checkpoint.files.size()) && expect("split.no", 0) &&
                      expect("split.tensors.count", checkpoint.tensors.size());
}

} // namespace

void auditFiles(const Model& model, Audit& audit) {
    if (model.isGguf())
        auditSplit(model.checkpoint(), audit);
    else
        auditFolder(model, audit);
}

} // namespace ql
