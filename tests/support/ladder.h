#pragma once

#include "tests/support/helpers.h"

namespace ql::test {

constexpr size_t kFilesOfLadder = 12;
constexpr std::string_view kLadderPrefix = "Tiny-Llama-Instruct-";

/// Fills `folder` as a publisher would, with the demo's original and twelve quantizations of it: the demo's two by
/// auto-round, and others in GPTQ's, compressed-tensors' and llama.cpp's formats. Returns the original's path.
fs::path writeLadder(const fs::path& folder);

} // namespace ql::test
