#pragma once

#include "engine/containers/header.h"
#include "engine/containers/index.h"
#include "engine/core/json.h"

#include <map>

namespace ql {

/// trellis-everywhere's manifest.json: the header of one or more files that have none of their own.
class Manifest {
public:
    static constexpr std::string_view kFileName = "manifest.json";

    /// Null if the folder has no manifest.json, or that is some other program's. Throws Error if it does not parse.
    static std::shared_ptr<const Manifest> find(const std::filesystem::path& folder);

    static bool recognizes(const Json& root);

    /// The names of each file's arrays.
    [[nodiscard]] TensorsByFile arraysByFile() const;
    /// Throws Error if the file cannot be opened; a bad entry costs that tensor only.
    [[nodiscard]] Header headerOf(const std::filesystem::path& path, const std::string& name,
                                  const std::vector<std::string>& arrays) const;

    /// By name: arrays, and the descriptions of quantized layers.
    std::shared_ptr<const Json> entries;
};

} // namespace ql
