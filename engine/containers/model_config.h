#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/core/json.h"

namespace ql {

/// What the JSON files and the model card beside the weights claim.
struct ModelConfig {
    /// All of config.json, or a GGUF's keys as one object in which long arrays are only counted. Null if there is
    /// neither.
    std::shared_ptr<const Json> settings;
    std::string modelType;
    /// Of the language model in a multimodal one; else the same.
    std::string textModelType;
    std::optional<bool> tiesEmbeddings;
    /// Its activation function is ReLU or a power of it, which is exactly 0 for most inputs.
    bool usesRelu = false;
    /// The model that this one was made from, as a repo id or a path.
    std::string baseModel;

    /// The name of the file that the quantization config came from; empty if there is none.
    std::string quantizationFile;
    /// Keys of `extra_config`, `dynamic` and `config_groups`, in file order.
    std::vector<std::string> extraConfigKeys;
    std::vector<std::string> dynamicKeys;
    std::vector<std::string> configGroupKeys;
    std::shared_ptr<const Json> quantization;

    /// PEFT's adapter_config.json, if the weights are its adapter.
    std::string adapterText;

    Metadata metadata;
    std::vector<std::string> notes;
    /// Every file that was read.
    std::vector<SourceFile> files;

    /// A top-level key of the quantization config, or null.
    [[nodiscard]] const Json& setting(std::string_view key) const;
    /// The same as lower-case text; empty if it is no string.
    [[nodiscard]] std::string word(std::string_view key) const;
    /// `quant_method` in its usual spelling; empty if the config names none.
    [[nodiscard]] std::string method() const;
};

constexpr std::string_view kAdapterConfigName = "adapter_config.json";
/// Adds the members of `object` for people to read, those of inner objects under dotted keys.
void addMetadata(const Json& object, const std::string& prefix, Metadata& metadata);

/// True for the files that the functions below read.
bool isConfigName(std::string_view name);

/// Throws Error for a config that does not parse: decoding without it could give wrong numbers.
ModelConfig readModelConfig(const std::filesystem::path& folder);

/// The same for PEFT's adapter_model files, which a model's config beside them does not describe.
ModelConfig readAdapterConfig(const std::filesystem::path& folder);

/// A model's config.json, or its quantization config by itself. `path` is for messages.
ModelConfig configOfText(const std::string& text, const std::filesystem::path& path);

/// A GGUF file describes itself. A config.json beside it belongs to the original.
ModelConfig configOfGguf(const std::filesystem::path& folder, std::shared_ptr<const Json> values);

} // namespace ql
