#pragma once

#include "engine/containers/header.h"
#include "engine/containers/locate.h"
#include "engine/containers/model_config.h"

namespace ql {

/// The headers and configs of one model. No weight has been read.
struct Checkpoint {
    std::filesystem::path path;
    std::string label;
    Container container = Container::Safetensors;
    ModelConfig config;
    std::vector<StoredTensor> tensors; ///< sorted by name, each name once
    std::vector<std::shared_ptr<const SourceFile>> files;
    Metadata metadata;
    /// The entries of its manifest.json, if it has one.
    std::shared_ptr<const Json> manifestLayers;
    /// Files of the model that cannot be opened.
    std::vector<Problem> problems;
    Leftovers leftovers;

    [[nodiscard]] const StoredTensor* find(std::string_view name) const;
    /// The tensors whose names start with `prefix`.
    [[nodiscard]] std::span<const StoredTensor> startingWith(std::string_view prefix) const;
};

/// Throws Error if not even one file of the model opens. See locateModel() for what `path` may be.
Checkpoint openCheckpoint(const std::filesystem::path& path);

} // namespace ql
