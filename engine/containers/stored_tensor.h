#pragma once

#include "engine/containers/dtype.h"
#include "engine/containers/system_file.h"
#include "engine/core/error.h"
#include "engine/core/shape.h"

#include <memory>
#include <optional>
#include <utility>

namespace ql {

struct SourceFile {
    std::filesystem::path path;
    std::string name; ///< for messages: holds no local folder
    FileStamp stamp;  ///< when its header was read
};

/// A header's entry, checked against its file.
struct StoredTensor {
    std::string name;
    DType dtype = DType::U8;
    Shape shape;
    std::shared_ptr<const SourceFile> file;
    uint64_t byteOffset = 0;
    uint64_t byteSize = 0;
    /// Set if the bytes must not be read. The fields above may then be incomplete.
    std::optional<Error> problem;

    [[nodiscard]] Error error(std::string_view cause, Error::Kind kind = Error::Kind::Unreadable) const {
        return {file->name, name, cause, kind};
    }
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

/// What one container file says of itself.
struct Header {
    std::shared_ptr<const SourceFile> file;
    std::vector<StoredTensor> tensors;
    Metadata metadata;
};

} // namespace ql
