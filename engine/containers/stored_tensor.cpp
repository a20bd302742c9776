#include "engine/containers/stored_tensor.h"

namespace ql {

std::unique_ptr<SystemFile> SourceFile::reopen(std::string_view tensor) const {
    try {
        return std::make_unique<SystemFile>(path, name);
    } catch (const Error& error) {
        throw Error(name, tensor, error.problem().cause, Error::Kind::ReadFailed);
    }
}

void SourceFile::checkUnchanged(const SystemFile& file, std::string_view tensor) const {
    const FileStamp now = file.stamp();
    if (now.isRemoved && !stamp.isRemoved)
        throw Error(name, tensor, "it was removed or replaced after it was opened", Error::Kind::ReadFailed);
    if (!now.hasContentsOf(stamp))
        throw Error(name, tensor, "the file changed after it was opened; open it again", Error::Kind::ReadFailed);
}

} // namespace ql
