#include "engine/containers/checkpoint.h"

#include "engine/core/sorting.h"
#include "engine/core/text.h"

#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

namespace ql {
namespace {

struct Shard {
    Header header;
    std::optional<Problem> problem;
};

std::vector<Shard> readShards(const Location& location) {
    std::vector<Shard> shards(location.files.size());
    parallelFor(shards.size(), [&](size_t i) {
        const std::string& name = location.files[i];
        try {
            shards[i].header = location.manifest ? location.manifest->headerOf(location.folder / name, name,
                                                                               location.promisedTensors.at(name))
                                                 : readHeader(location.folder / name, name);
        } catch (const Error& error) {
            shards[i] = {{.file = std::make_shared<SourceFile>(SourceFile{location.folder / name, name, {}})},
                         error.problem()};
        }
    });
    return shards;
}

void sortAndRefuseRepeats(std::vector<StoredTensor>& tensors) {
    sortLarge(tensors, std::less<>(), &StoredTensor::name);
    for (size_t i = tensors.size(); i-- > 1;) {
        if (tensors[i].name == tensors[i - 1].name)
            tensors[i - 1].problem =
                tensors[i - 1].error("is stored a second time in " + tensors[i].file->name, Error::Kind::StoredTwice);
    }
    const auto repeats = std::ranges::unique(tensors, {}, &StoredTensor::name);
    tensors.erase(repeats.begin(), repeats.end());
}

/// True if the layer is there in packed form, as it is under an index that was copied from the original.
bool isPackedInstead(const Checkpoint& checkpoint, const std::string& name) {
    if (!name.ends_with(".weight"))
        return false;
    const auto layer = checkpoint.startingWith(concat(withoutSuffix(name, ".weight"), "."));
    return std::ranges::any_of(layer, [](const StoredTensor& tensor) {
        return tensor.name.ends_with(".qweight") || tensor.name.ends_with(".weight_packed");
    });
}

/// Gives a row, with the reason, to each tensor that the index promises and no file holds.
void addBrokenPromises(const Location& location, const std::vector<Shard>& shards, Checkpoint& checkpoint) {
    std::vector<StoredTensor> lost;
    for (const Shard& shard : shards) {
        const auto promised = location.promisedTensors.find(shard.header.file->name);
        if (promised == location.promisedTensors.end())
            continue;
        for (const std::string& name : promised->second) {
            if (checkpoint.find(name) != nullptr || isPackedInstead(checkpoint, name))
                continue;
            StoredTensor& tensor = lost.emplace_back();
            tensor.name = name;
            tensor.file = shard.header.file;
            tensor.problem = shard.problem ? tensor.error(shard.problem->cause, shard.problem->kind)
                                           : tensor.error("the index lists it in this file, which does not hold it",
                                                          Error::Kind::StaleIndex);
        }
    }
    if (lost.empty())
        return;
    std::ranges::move(lost, std::back_inserter(checkpoint.tensors));
    sortAndRefuseRepeats(checkpoint.tensors);
}

/// For a file without which the whole model does not open. The user then needs its folder too.
Error errorOfModel(const Location& location, Problem problem, std::string_view consequence = {}) {
    problem.file = (location.folder / problem.file).string();
    problem.cause += consequence;
    return Error(std::move(problem));
}

void checkGguf(const Location& location, const Metadata& metadata, Checkpoint& checkpoint) {
    const std::string first = (location.folder / location.files.front()).string();
    if (valueOf(metadata, "general.type") == "imatrix")
        throw Error(first, "is an importance matrix, not a model; give it with --imatrix");
    const auto countUnder = [&](std::string_view key) {
        return static_cast<size_t>(parseIndex(valueOf(metadata, key).value_or("")).value_or(0));
    };
    const size_t parts = countUnder("split.count");
    // A file that was made from parts can have all their tensors and still their keys, which the audit reports.
    const bool isWhole = countUnder("split.tensors.count") == checkpoint.tensors.size();
    if (parts > location.files.size() && !isWhole)
        checkpoint.problems.push_back(
            {.kind = Problem::Kind::MissingFile,
             .file = location.files.front(),
             .cause = concat("is one of ", parts, " parts, but its name does not lead to the others")});
    // Without the first part's metadata, nothing says what the converter did to the tensors.
    if (!checkpoint.problems.empty() && !valueOf(metadata, "general.architecture"))
        throw errorOfModel(location, checkpoint.problems.front(), "; the first part holds the model's metadata");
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
    checkpoint.leftovers = location.leftovers;
    checkpoint.manifestLayers = location.manifest ? location.manifest->entries : nullptr;
    std::vector<Shard> shards = readShards(location);
    std::map<std::string, std::string> metadata;
    Json ggufValues = Json::object();
    std::vector<std::string> notes;
    checkpoint.tensors.reserve(
        std::accumulate(shards.begin(), shards.end(), size_t{0},
                        [](size_t sum, const Shard& shard) { return sum + shard.header.tensors.size(); }));
    for (Shard& shard : shards) {
        checkpoint.files.push_back(shard.header.file);
        if (shard.problem)
            checkpoint.problems.push_back(*shard.problem);
        else
            checkpoint.container = shard.header.container;
        notes.insert(notes.end(), shard.header.notes.begin(), shard.header.notes.end());
        std::vector<StoredTensor> own = std::move(shard.header.tensors);
        std::ranges::move(own, std::back_inserter(checkpoint.tensors));
        metadata.insert(shard.header.metadata.begin(), shard.header.metadata.end());
        if (const auto& values = shard.header.ggufValues)
            ggufValues.insert(values->begin(), values->end());
    }
    if (checkpoint.problems.size() == shards.size())
        throw errorOfModel(location, checkpoint.problems.front());
    sortAndRefuseRepeats(checkpoint.tensors);
    addBrokenPromises(location, shards, checkpoint);
    if (checkpoint.tensors.empty())
        throw Error(path.string(), "holds no tensors");

    const Metadata ofHeaders(metadata.begin(), metadata.end());
    const bool isGguf = checkpoint.container == Container::Gguf;
    if (isGguf) {
        checkGguf(location, ofHeaders, checkpoint);
        checkpoint.config = configOfGguf(location.folder, std::make_shared<const Json>(std::move(ggufValues)));
    } else if (location.files.front().starts_with("adapter_model")) {
        checkpoint.config = readAdapterConfig(location.folder);
    } else {
        checkpoint.config = readModelConfig(location.folder);
    }
    checkpoint.config.notes.insert(checkpoint.config.notes.end(), notes.begin(), notes.end());
    if (const auto index = location.folder / location.index; !location.index.empty())
        checkpoint.config.files.push_back({index, location.index, SystemFile(index, index.string()).stamp()});
    checkpoint.metadata = std::move(checkpoint.config.metadata);
    for (const auto& [key, value] : ofHeaders) {
        // The folders of the publisher's machine have no place in a shared report.
        const bool isPath = key == "quantize.imatrix.file" || key == "quantize.imatrix.dataset";
        checkpoint.metadata.emplace_back(key, isPath ? fileNameIn(value) : value);
    }
    return checkpoint;
}

} // namespace ql
