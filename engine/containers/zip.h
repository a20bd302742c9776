#pragma once

#include "engine/containers/stored_tensor.h"

#include <map>

namespace ql {

/// The directory of a zip archive, with ZIP64. Debian's zip libraries cannot say where an entry's bytes lie.
class ZipDirectory {
public:
    struct Entry {
        bool isCompressed = false;
        uint64_t size = 0;
        uint64_t localHeader = 0;
    };

    ZipDirectory(const SystemFile& file, const SourceFile& source);

    [[nodiscard]] const std::map<std::string, Entry>& entries() const { return m_entries; }
    /// Throws Error for an entry that is compressed, and so cannot be read in place.
    [[nodiscard]] uint64_t dataOffset(const Entry& entry) const;

private:
    const SystemFile& m_file;
    const SourceFile& m_source;
    std::map<std::string, Entry> m_entries;
};

} // namespace ql
