#include "engine/containers/slab.h"

namespace ql {

ByteRows Slab::view(const ByteWindow& window) const {
    for (const auto& [loaded, rows] : m_windows) {
        if (loaded.tensor == window.tensor && loaded.bytes.contains(window.bytes))
            return {rows.row(window.bytes.row - loaded.bytes.row) + (window.bytes.col - loaded.bytes.col), rows.stride};
    }
    throw std::logic_error("a decoder used bytes that it did not ask for");
}

} // namespace ql
