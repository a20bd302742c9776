#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ql {

/// The files that make up one model.
struct Location {
    std::filesystem::path folder; ///< absolute
    std::filesystem::path path;   ///< opens the same model again
    std::string label;
    /// Relative to the folder. Some may be missing.
    std::vector<std::string> files;
    std::string index; ///< empty if there is none
    /// The index's promise of which tensors each file holds; empty without an index.
    std::map<std::string, std::vector<std::string>> promisedTensors;
};

/// Resolves a folder, a shard, index or config inside it, a single file, a Hugging Face cache folder or a cached repo
/// id. Throws Error if that is no model, or more than one.
Location locateModel(const std::filesystem::path& path);

} // namespace ql
