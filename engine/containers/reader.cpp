#include "engine/containers/reader.h"

namespace ql {
namespace {

constexpr size_t kMaxOpenFiles = 8;
constexpr int64_t kCacheLine = 64;
/// Copying this many unwanted bytes costs less than one more system call.
constexpr int64_t kMaxGapBytes = 1024;
constexpr int64_t kMaxReadAheadBytes = int64_t{256} << 20;

bool readsAsOneRun(const ByteWindow& window) {
    return !window.isScattered() || window.pitch - window.bytes.cols <= kMaxGapBytes;
}

/// Scattered rows are an odd number of cache lines apart, so that a walk down a column uses every cache set.
int64_t strideInMemory(const ByteWindow& window) {
    return readsAsOneRun(window) ? window.pitch : (ceilDiv(window.bytes.cols, kCacheLine) | 1) * kCacheLine;
}

int64_t spanBytes(const ByteWindow& window, int64_t stride) {
    return (window.bytes.rows - 1) * stride + window.bytes.cols;
}

int64_t roomInMemory(const ByteWindow& window) {
    return roundUp(spanBytes(window, strideInMemory(window)), kCacheLine);
}

void readWindow(const SystemFile& file, const ByteWindow& window, std::byte* into, const std::stop_token& stop) {
    const StoredTensor& tensor = *window.tensor;
    const Rect& bytes = window.bytes;
    const uint64_t start = tensor.byteOffset + static_cast<uint64_t>(bytes.row * window.pitch + bytes.col);
    if (readsAsOneRun(window)) {
        file.read(start, {into, static_cast<size_t>(spanBytes(window, window.pitch))}, tensor.name);
        return;
    }
    // A pass that starts at the left edge will want the gaps soon: fetching them now keeps the disk sequential.
    if (bytes.col == 0)
        file.readAhead(start, static_cast<uint64_t>(std::min(bytes.rows * window.pitch, kMaxReadAheadBytes)));
    const int64_t stride = strideInMemory(window);
    for (int64_t row = 0; row < bytes.rows; ++row) {
        throwIfCancelled(stop);
        file.read(start + static_cast<uint64_t>(row * window.pitch),
                  {into + row * stride, static_cast<size_t>(bytes.cols)}, tensor.name);
    }
}

} // namespace

void Reader::load(std::span<const ByteWindow> windows, Slab& slab, const std::stop_token& stop) {
    slab.m_windows.clear();
    slab.m_derived.clear();
    int64_t total = 0;
    for (const ByteWindow& window : windows)
        total += roomInMemory(window);
    std::byte* next = slab.m_memory.reserve(static_cast<size_t>(total));
    for (const ByteWindow& window : windows) {
        const SystemFile& file = open(*window.tensor);
        readWindow(file, window, next, stop);
        const bool isLastOfFile = &window == &windows.back() || (&window + 1)->tensor->file != window.tensor->file;
        if (isLastOfFile)
            window.tensor->file->checkUnchanged(file, window.tensor->name);
        slab.m_windows.emplace_back(window, ByteRows{next, strideInMemory(window)});
        next += roomInMemory(window);
    }
}

const SystemFile& Reader::open(const StoredTensor& tensor) {
    const std::shared_ptr<const SourceFile>& source = tensor.file;
    for (const auto& [known, file] : m_open) {
        if (known == source)
            return *file;
    }
    auto file = source->reopen(tensor.name);
    if (m_open.size() == kMaxOpenFiles)
        m_open.erase(m_open.begin());
    return *m_open.emplace_back(source, std::move(file)).second;
}

} // namespace ql
