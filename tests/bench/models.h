#pragma once

#include "engine/containers/block_types.h"

#include <filesystem>
#include <string>
#include <vector>

// The benchmark's models. Each is written when it is first asked for, and kept.
namespace ql::test {

std::vector<std::string> modelNames();

/// `variant` is bf16, w4, w8, w3-shuffled, adapter or imatrix.gguf.
std::filesystem::path modelAt(const std::filesystem::path& root, const std::string& name, const std::string& variant);

/// A GGUF of `tensors` matrices of 4096 x 4096 random codes; F16 for a null `type`.
std::filesystem::path writeRandomGguf(const std::filesystem::path& path, const BlockType* type, int tensors);

} // namespace ql::test
