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

    /// For a file whose stamp is no longer that.
    [[nodiscard]] std::string_view describeChange() const {
        std::error_code ignored;
        return std::filesystem::exists(path, ignored) ? "the file changed after it was opened; open it again"
                                                      : "the file is missing: it was removed after it was opened";
    }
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

    [[nodiscard]] Error error(std::string_view cause, Error::Kind kind = Error::Kind::Unreadable) const {
        return {file->name, name, cause, kind};
    }
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

inline std::optional<std::string> valueOf(const Metadata& metadata, std::string_view key) {
    const auto found = std::ranges::find(metadata, key, &Metadata::value_type::first);
    return found == metadata.end() ? std::nullopt : std::optional(found->second);
}

} // namespace ql
