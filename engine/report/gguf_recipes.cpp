#include "engine/report/gguf_recipes.h"

#include "engine/core/text.h"

#include <map>

namespace ql {
namespace {

// The numbers that are left out are those of retired types.
constexpr auto kRecipes = std::to_array<GgufRecipe>({
    {0, "F32", "f32", 32},         {1, "F16", "f16", 16},         {2, "Q4_0", "Q4_0", 4},
    {3, "Q4_1", "Q4_1", 4},        {7, "Q8_0", "Q8_0", 8},        {8, "Q5_0", "Q5_0", 5},
    {9, "Q5_1", "Q5_1", 5},        {10, "Q2_K", "Q2_K", 2},       {11, "Q3_K_S", "Q3_K", 3},
    {12, "Q3_K_M", "Q3_K", 3},     {13, "Q3_K_L", "Q3_K", 3},     {14, "Q4_K_S", "Q4_K", 4},
    {15, "Q4_K_M", "Q4_K", 4},     {16, "Q5_K_S", "Q5_K", 5},     {17, "Q5_K_M", "Q5_K", 5},
    {18, "Q6_K", "Q6_K", 6},       {19, "IQ2_XXS", "IQ2_XXS", 2}, {20, "IQ2_XS", "IQ2_XS", 2},
    {21, "Q2_K_S", "Q2_K", 2},     {22, "IQ3_XS", "IQ3_S", 3},    {23, "IQ3_XXS", "IQ3_XXS", 3},
    {24, "IQ1_S", "IQ1_S", 1},     {25, "IQ4_NL", "IQ4_NL", 4},   {26, "IQ3_S", "IQ3_S", 3},
    {27, "IQ3_M", "IQ3_S", 3},     {28, "IQ2_S", "IQ2_XS", 2},    {29, "IQ2_M", "IQ2_S", 2},
    {30, "IQ4_XS", "IQ4_XS", 4},   {31, "IQ1_M", "IQ1_M", 1},     {32, "BF16", "bf16", 16},
    {36, "TQ1_0", "TQ1_0", 1},     {37, "TQ2_0", "TQ2_0", 2},     {38, "MXFP4_MOE", "MXFP4", 4},
    {39, "NVFP4", "NVFP4", 4},     {40, "Q1_0", "Q1_0", 1},       {41, "Q2_0", "Q2_0", 2},
    {42, "F8_E4M3", "F8_E4M3", 8},
});

} // namespace

const BlockType* GgufRecipe::blockType() const {
    const auto* found = std::ranges::find(kBlockTypes, mainType, &BlockType::name);
    return found == kBlockTypes.end() ? nullptr : found;
}

bool GgufRecipe::fallsBackTo(std::string_view storedType, int64_t width) const {
    // From tensor_type_fallback() in llama-quant.cpp. Narrower types take either of two, depending on its release.
    static const std::map<std::string_view, std::string_view> wider{
        {"Q4_K", "Q5_0"}, {"Q5_K", "Q5_1"}, {"Q6_K", "Q8_0"}};
    constexpr int64_t kSmallestBlock = 32;
    const BlockType* type = blockType();
    if (type == nullptr || width % type->values == 0)
        return false;
    if (width % kSmallestBlock != 0)
        return storedType == "f16";
    const auto found = wider.find(mainType);
    return found == wider.end() ? storedType == "Q4_0" || storedType == "IQ4_NL" : storedType == found->second;
}

std::span<const GgufRecipe> allGgufRecipes() {
    return kRecipes;
}

const GgufRecipe* ggufRecipeOf(const Metadata& metadata) {
    const std::string stated = valueOf(metadata, "general.file_type").value_or("");
    const auto* found = std::ranges::find_if(kRecipes, [&](const GgufRecipe& recipe) {
        return recipe.name == stated || recipe.fileType == parseIndex(stated);
    });
    return found == kRecipes.end() ? nullptr : found;
}

} // namespace ql
