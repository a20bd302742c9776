#pragma once

#include "engine/containers/slab.h"

#include <stop_token>

namespace ql {

/// Fills slabs from files. Each thread has its own, and with it its own descriptors, so that the system sees one
/// sequential stream per thread and reads ahead of each.
class Reader {
public:
    /// Replaces the contents of `slab`. Throws Error if a file cannot be read or has changed since its header was.
    void load(std::span<const ByteWindow> windows, Slab& slab, const std::stop_token& stop);

private:
    const SystemFile& open(const StoredTensor& tensor);

    std::vector<std::pair<std::shared_ptr<const SourceFile>, std::unique_ptr<SystemFile>>> m_open;
};

} // namespace ql
