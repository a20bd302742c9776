#pragma once

#include "engine/containers/stored_tensor.h"

namespace ql {

/// All that a result depends on. It starts with the program and its instruction set.
class CacheKey {
public:
    CacheKey();

    CacheKey& add(std::string_view text);
    /// By its path, size, times and inode.
    CacheKey& add(const SourceFile& file);
    /// Empty if a file is so new that it could change again unnoticed.
    [[nodiscard]] std::string hash() const;

private:
    std::string m_parts;
    bool m_isSettled = true;
};

/// A file of the cache, named by its key, so that nothing in it can be stale. The name ends with a hash of the content,
/// so that nothing damaged is used. A cache that cannot be read or written is just empty.
class CacheEntry {
public:
    static constexpr uint64_t kDefaultLimitBytes = 256'000'000;

    /// One that is never there.
    CacheEntry() = default;
    /// `limitBytes` is for all entries of `folder`, which is within the user's cache.
    CacheEntry(std::string_view folder, const CacheKey& key, uint64_t limitBytes = kDefaultLimitBytes);

    [[nodiscard]] bool isUsable() const { return !m_key.empty(); }
    /// It has a file, which may yet turn out to be damaged.
    [[nodiscard]] bool exists() const { return !files().empty(); }
    [[nodiscard]] std::optional<std::string> load() const;
    /// Also drops the least recently used entries that exceed the limit.
    void store(const std::string& content) const;

private:
    [[nodiscard]] std::vector<std::filesystem::path> files() const;
    [[nodiscard]] std::filesystem::path pathOf(const std::string& content) const;

    std::filesystem::path m_folder;
    std::string m_key;
    uint64_t m_limitBytes = 0;
};

} // namespace ql
