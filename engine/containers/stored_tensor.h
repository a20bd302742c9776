#pragma once

#include "engine/containers/block_types.h"
#include "engine/containers/dtype.h"
#include "engine/core/boxed.h"
#include "engine/core/error.h"
#include "engine/core/shape.h"
#include "engine/core/system.h"

#include <memory>
#include <optional>
#include <utility>

namespace ql {

struct SourceFile {
    std::filesystem::path path;
    std::string name; ///< for messages: holds no local folder
    FileStamp stamp;  ///< when its header was read

    /// Opens it for its weights. It opened before, so no Error from here is a fault of its contents.
    [[nodiscard]] std::unique_ptr<SystemFile> reopen(std::string_view tensor) const;
    /// Throws Error if `file` no longer holds what the header described.
    void checkUnchanged(const SystemFile& file, std::string_view tensor) const;
};

/// A header's entry, checked against its file.
struct StoredTensor {
    std::string name;
    DType dtype = DType::U8;
    /// Set for a GGUF tensor that is stored in blocks. Its dtype is then that of raw bytes.
    const BlockType* block = nullptr;
    Shape shape;
    /// In elements; empty if the tensor is row-major.
    Shape strides;
    std::shared_ptr<const SourceFile> file;
    uint64_t byteOffset = 0;
    uint64_t byteSize = 0;
    /// Set if the bytes must not be read. The fields above may then be incomplete.
    Boxed<Error> problem;

    [[nodiscard]] Error error(std::string_view cause, Error::Kind kind = Error::Kind::Damaged) const {
        return {file->name, name, cause, kind};
    }
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

inline std::optional<std::string> valueOf(const Metadata& metadata, std::string_view key) {
    const auto found = std::ranges::find(metadata, key, &Metadata::value_type::first);
    return found == metadata.end() ? std::nullopt : std::optional(found->second);
}

} // namespace ql
