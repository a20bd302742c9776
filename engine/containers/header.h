#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/core/json.h"

namespace ql {

enum class Container : uint8_t { Safetensors, Gguf, Torch, Manifest };

constexpr std::string_view kWhatOpens = "It opens models and adapters (safetensors, GGUF, PyTorch, a trellis "
                                        "manifest), importance matrices, its own reports, "
                                        "tensor CSVs with a parameter column, llama.cpp's convert and quantize logs, "
                                        "LoRA merge reports and quantization configs";

/// The limit of safetensors, which serves for every container.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr uint64_t kMaxTensorsInFile = 1'000'000;
constexpr size_t kMaxNameBytes = 1024;

/// What one container file says of itself.
struct Header {
    Container container = Container::Safetensors;
    std::shared_ptr<const SourceFile> file;
    std::vector<StoredTensor> tensors;
    Metadata metadata;
    /// A GGUF's keys with their types. See ModelConfig::settings.
    std::shared_ptr<const Json> ggufValues;
    std::vector<std::string> notes;
    uint64_t nameBytes = 0;

    /// Throws Error past the limits above.
    StoredTensor& addTensor(std::string name);
};

/// Tells the container by its first bytes, whatever the file is called. Throws Error if there is no header to read;
/// a bad entry costs that tensor only.
Header readHeader(const std::filesystem::path& path, const std::string& name);

// The containers. Each fills in a header whose `file` is set.
void readSafetensors(const SystemFile& file, Header& header);
void readGguf(const SystemFile& file, Header& header);
void readTorchZip(const SystemFile& file, Header& header);
void readTorchLegacy(const SystemFile& file, Header& header);

// The checks that they share. These throw the tensor's Error.
void setShape(StoredTensor& tensor, Shape shape);
void setShapeFromJson(StoredTensor& tensor, const Json& dims);
void setBytes(StoredTensor& tensor, uint64_t offset, uint64_t size);
/// Nothing tells which of two overlapping entries is right, so both are refused.
void refuseOverlaps(std::vector<StoredTensor>& tensors);

} // namespace ql
