#pragma once

#include "engine/containers/checkpoint.h"

// The files beside a model's weights that hold its tokenizer and say how to use it.
namespace ql {

constexpr std::string_view kTokenizerName = "tokenizer.json";
constexpr std::string_view kTokenizerConfigName = "tokenizer_config.json";
constexpr std::string_view kGenerationConfigName = "generation_config.json";
constexpr std::string_view kChatTemplateName = "chat_template.jinja";

/// Nothing if there is no such file, and for a GGUF: beside that, it would be the original's.
std::optional<std::filesystem::path> sideFileOf(const Checkpoint& checkpoint, std::string_view name);
/// The files in a folder beside the weights, sorted. Empty for a GGUF.
std::vector<std::filesystem::path> sideFilesIn(const Checkpoint& checkpoint, std::string_view folder);

/// Why the model's tokenizer cannot be read, if it comes in another form than tokenizer.json.
std::optional<Problem> unreadTokenizerOf(const Checkpoint& checkpoint);

/// Both throw an Error that names the file without its folder. For what is no JSON object, that is a LoaderRefusal.
std::string readSideText(const std::filesystem::path& file);
Json readSideObject(const std::filesystem::path& file);

} // namespace ql
