#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// The layout of the Hugging Face cache: models--ORG--NAME/{refs/main, snapshots/REVISION/..., blobs/...}.
namespace ql {

/// The cache folder of a repo id such as `org/name`, if it has been downloaded.
std::optional<std::filesystem::path> findCachedRepo(std::string_view repoId);

/// The snapshot that `main` points to, else the newest. Nothing if `folder` is not a repo's cache folder.
std::optional<std::filesystem::path> currentSnapshot(const std::filesystem::path& folder);

/// True for what the links of a snapshot lead to.
bool isCachedBlob(const std::filesystem::path& file);

/// The repo id whose snapshot `folder` is.
std::optional<std::string> repoIdOfSnapshot(const std::filesystem::path& folder);

} // namespace ql
