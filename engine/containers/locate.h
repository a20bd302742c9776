#pragma once

#include "engine/containers/manifest.h"

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ql {

/// In the order in which a folder's files are preferred.
constexpr auto kWeightSuffixes =
    std::to_array<std::string_view>({".safetensors", ".gguf", ".bin", ".pt", ".pth", ".ckpt"});

/// What lies beside a model's files and claims to be a part of it.
struct Leftovers {
    /// An index of the model's own name that does not lead to its files, and the files that it lists.
    std::string index;
    std::vector<std::string> filesOfIndex;
    /// Weights of the model's own name, such as the shards of an earlier export.
    std::vector<std::string> weights;
    bool hasAdapter = false;
    /// The model has several shards, and no index.
    bool lacksIndex = false;
};

/// The files that make up one model.
struct Location {
    std::filesystem::path folder; ///< absolute
    std::filesystem::path path;   ///< opens the same model again
    std::string label;
    /// Relative to the folder. Some may be missing.
    std::vector<std::string> files;
    std::string index; ///< empty if there is none
    /// Set if the index is one, and the files have no headers.
    std::shared_ptr<const Manifest> manifest;
    /// The index's promise of which tensors each file holds.
    TensorsByFile promisedTensors;
    Leftovers leftovers;
};

/// A folder that holds more than one model, as most GGUF repos do.
class SeveralModels : public Error {
public:
    SeveralModels(const std::filesystem::path& folder, const std::vector<std::string>& names);

    [[nodiscard]] const std::filesystem::path& folder() const { return m_folder; }
    /// Each opens one of the models.
    [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return m_paths; }

private:
    std::filesystem::path m_folder;
    std::vector<std::filesystem::path> m_paths;
};

/// Resolves a folder, a shard, index or config inside it, a single file, a Hugging Face cache folder or a cached repo
/// id. Throws SeveralModels, or Error if that is no model.
Location locateModel(const std::filesystem::path& path);

/// True for files that have a model's suffix, but are what lies beside one: a projector, an importance matrix or a
/// trainer's state.
bool isAccessory(const std::filesystem::path& path);

/// True for the names of weights, configs and tokenizers, whether or not this program reads them.
bool isFileOfAModel(const std::string& name);

} // namespace ql
