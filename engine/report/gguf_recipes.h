#pragma once

#include "engine/containers/stored_tensor.h"

#include <span>

// The mixes of types that llama-quantize makes, which name a GGUF and are its general.file_type.
namespace ql {

struct GgufRecipe {
    int fileType = 0; ///< its number in llama.cpp's llama_ftype
    std::string_view name;
    /// The type of most of its matrices, as Scheme::name() gives it.
    std::string_view mainType;
    /// The width that its name promises.
    int nominalBits = 0;

    /// Null for a type that is not stored in blocks.
    [[nodiscard]] const BlockType* blockType() const;
    /// True if llama-quantize gives a matrix of this recipe's main type `storedType` because its rows of `width` are no
    /// whole number of blocks.
    [[nodiscard]] bool fallsBackTo(std::string_view storedType, int64_t width) const;
};

std::span<const GgufRecipe> allGgufRecipes();
/// By general.file_type, which a log gives as a name. Null if it is absent or not known.
const GgufRecipe* ggufRecipeOf(const Metadata& metadata);

} // namespace ql
