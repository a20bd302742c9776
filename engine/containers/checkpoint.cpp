#include "engine/containers/checkpoint.h"

#include "engine/containers/safetensors.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <map>

namespace ql {
namespace {

struct Shard {
    Header header;
    std::optional<Error> problem;
};

std::vector<Shard> readShards(const Location& location) {
    std::vector<Shard> shards(location.files.size());
    parallelFor(shards.size(), [&](size_t i) {
        const std::string& name = location.files[i];
        try {
            shards[i].header = readSafetensorsHeader(location.folder / name, name);
        } catch (const Error& error) {
            shards[i] = {{std::make_shared<SourceFile>(SourceFile{location.folder / name, name, {}}), {}, {}}, error};
        }
    });
    return shards;
}

void sortAndRefuseRepeats(std::vector<StoredTensor>& tensors) {
    std::ranges::stable_sort(tensors, {}, &StoredTensor::name);
    for (size_t i = tensors.size(); i-- > 1;) {
        if (tensors[i].name == tensors[i - 1].name)
            tensors[i - 1].problem = tensors[i - 1].error("is stored a second time in " + tensors[i].file->name);
    }
    const auto repeats = std::ranges::unique(tensors, {}, &StoredTensor::name);
    tensors.erase(repeats.begin(), repeats.end());
}

/// Gives a row, with the reason, to each tensor that the index promises and no file holds.
void addBrokenPromises(const Location& location, const std::vector<Shard>& shards, Checkpoint& checkpoint) {
    std::vector<StoredTensor> lost;
    for (const Shard& shard : shards) {
        const auto promised = location.promisedTensors.find(shard.header.file->name);
        if (promised == location.promisedTensors.end())
            continue;
        for (const std::string& name : promised->second) {
            if (checkpoint.find(name) != nullptr)
                continue;
            StoredTensor& tensor = lost.emplace_back();
            tensor.name = name;
            tensor.file = shard.header.file;
            tensor.problem = tensor.error(shard.problem ? shard.problem->what() + tensor.file->name.size() + 2
                                                        : "the index lists it in this file, which does not hold it");
        }
    }
    if (lost.empty())
        return;
    std::ranges::move(lost, std::back_inserter(checkpoint.tensors));
    sortAndRefuseRepeats(checkpoint.tensors);
}

} // namespace

const StoredTensor* Checkpoint::find(std::string_view name) const {
    const auto found = std::ranges::lower_bound(tensors, name, std::less<>(), &StoredTensor::name);
    return found != tensors.end() && found->name == name ? &*found : nullptr;
}

std::span<const StoredTensor> Checkpoint::startingWith(std::string_view prefix) const {
    return std::ranges::equal_range(tensors, prefix, {}, [&](const StoredTensor& tensor) {
        return std::string_view(tensor.name).substr(0, prefix.size());
    });
}

Checkpoint openCheckpoint(const std::filesystem::path& path) {
    const Location location = locateModel(path);
    Checkpoint checkpoint;
    checkpoint.path = location.path;
    checkpoint.label = location.label;
    std::vector<Shard> shards = readShards(location);
    std::map<std::string, std::string> metadata;
    for (Shard& shard : shards) {
        checkpoint.files.push_back(shard.header.file);
        if (shard.problem)
            checkpoint.problems.emplace_back(shard.problem->what());
        std::ranges::move(shard.header.tensors, std::back_inserter(checkpoint.tensors));
        metadata.insert(shard.header.metadata.begin(), shard.header.metadata.end());
    }
    if (checkpoint.problems.size() == shards.size())
        throw Error((location.folder / checkpoint.problems.front()).string());
    sortAndRefuseRepeats(checkpoint.tensors);
    addBrokenPromises(location, shards, checkpoint);
    if (checkpoint.tensors.empty())
        throw Error(path.string(), "holds no tensors");

    checkpoint.config = readModelConfig(location.folder);
    if (const auto index = location.folder / location.index; !location.index.empty())
        checkpoint.config.files.push_back({index, location.index, SystemFile(index, index.string()).stamp()});
    checkpoint.metadata = std::move(checkpoint.config.metadata);
    for (const auto& [key, value] : metadata)
        checkpoint.metadata.emplace_back("header." + key, value);
    return checkpoint;
}

} // namespace ql
