#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// A ggml type that stores each run of `values` weights of a row in `bytes` bytes.
struct BlockType {
    uint32_t id;
    std::string_view name;
    int values;
    int bytes;
};

inline constexpr auto kBlockTypes = std::to_array<BlockType>({
    {2, "Q4_0", 32, 18},      {3, "Q4_1", 32, 20},     {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},
    {8, "Q8_0", 32, 34},      {9, "Q8_1", 32, 36},     {10, "Q2_K", 256, 84},    {11, "Q3_K", 256, 110},
    {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},  {14, "Q6_K", 256, 210},   {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74}, {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110}, {22, "IQ2_S", 256, 82},   {23, "IQ4_XS", 256, 136},
    {29, "IQ1_M", 256, 56},   {34, "TQ1_0", 256, 54},  {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},
    {40, "NVFP4", 64, 36},    {41, "Q1_0", 128, 18},   {42, "Q2_0", 64, 18},
});

/// For a name in the code: a wrong one does not compile.
consteval uint32_t ggmlTypeNamed(std::string_view name) {
    return std::ranges::find(kBlockTypes, name, &BlockType::name)->id;
}

} // namespace ql
