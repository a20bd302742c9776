#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

// A fuzzer's input is one or more files, end to end with kSeparator between them.
namespace ql::test {

constexpr std::string_view kSeparator = "\n=====\n";

struct FuzzTarget {
    std::string_view name;
    /// Containers get arbitrary weights appended, so that an input need only be a header. A file called `layout` has a
    /// line `NAME DTYPE SHAPE [CONTENT]` for each tensor of a sound safetensors file, or `@KEY VALUE` for its metadata.
    std::vector<std::string_view> files;
    /// From the fixtures.
    std::vector<std::string> (*seeds)();
};

std::span<const FuzzTarget> fuzzTargets();

/// Replaces what is in `folder` with the input's files.
void unpack(const FuzzTarget& target, std::string_view input, const std::filesystem::path& folder);

/// Does to those files all that the program can, and returns the number of tensors that it got results for. Whatever it
/// throws is a fault, because an Error is an answer.
size_t exercise(const std::filesystem::path& folder);

} // namespace ql::test
