#pragma once

#include "engine/core/name_parts.h"
#include "engine/pairing/architecture.h"

// Which tensors each quantizer takes, and what it calls them.
namespace ql {

/// For auto-round and llm-compressor, the modules of transformers that a layer becomes. They take the linear layers of
/// the language model whose sides the packing divides; there is none for any other.
std::vector<std::string> modulesOf(const std::string& layer, const NameParts& place, Extent extent);

/// llama.cpp's converter may fuse or split a tensor, so it is named in each way that it may come out.
std::vector<std::string> ggufNamesOf(const Recipe& recipe, const NameParts& place);

/// For a tensor of two dimensions or more.
bool llamaCppQuantizes(std::string_view ggufName);

} // namespace ql
