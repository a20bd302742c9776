#pragma once

#include "tests/support/helpers.h"
#include "tests/support/synthetic.h"

namespace ql::test {

constexpr size_t kFilesOfLadder = 12;
constexpr std::string_view kLadderPrefix = "Tiny-Llama-Instruct-";

/// Fills `folder` as a publisher would: an original, with a tokenizer of single letters, and twelve quantizations of it
/// by the real tools, in five formats. Returns the original's path.
inline fs::path writeRealLadder(const fs::path& folder) {
    constexpr std::array<const char*, kFilesOfLadder> kCases{
        "autogptq-desc-act", "gptqmodel-v2", "autoround-sym", "autoround-asym", "autoround-awq", "ct-packed", "ct-fp8",
        "ct-int8",           "ct-nvfp4",     "bnb-nf4",       "bnb-int8",       "mlx-affine"};
    fs::create_directories(folder);
    for (const char* name : kCases)
        fs::copy(fixture(name) / "model", folder / concat(kLadderPrefix, name));
    fs::path original = folder / concat(kLadderPrefix, "BF16");
    fs::copy(fixture("llama"), original);

    std::vector<std::string> tokens{R"("<unk>": 0)"};
    for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ012345678. "))
        tokens.push_back(concat('"', letter, "\": ", tokens.size()));
    writeFile(original / "tokenizer.json",
              concat(R"({"model": {"type": "BPE", "unk_token": "<unk>", "merges": [], "vocab": {)", join(tokens, ", "),
                     "}}}"));
    return original;
}

} // namespace ql::test
