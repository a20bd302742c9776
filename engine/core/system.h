#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

// Every call that is particular to an operating system is behind this header.
namespace ql {

/// Differs whenever a file's contents may differ.
struct FileStamp {
    uint64_t size = 0;
    uint64_t inode = 0;
    int64_t modifiedNs = 0;
    int64_t changedNs = 0; ///< catches a rewrite that restores the modification time

    bool isRemoved = false; ///< or replaced by another of its name, while it is open

    /// Leaves out the change time, which chmod, a new link or a backup program moves too.
    [[nodiscard]] bool hasContentsOf(const FileStamp& other) const {
        return size == other.size && inode == other.inode && modifiedNs == other.modifiedNs;
    }
};

/// A regular file, open for reading. Errors carry `name`.
class SystemFile {
public:
    SystemFile(const std::filesystem::path& path, std::string name);
    ~SystemFile();
    SystemFile(const SystemFile&) = delete;
    SystemFile& operator=(const SystemFile&) = delete;

    [[nodiscard]] FileStamp stamp() const;
    /// Fills all of `into`, or throws an Error that names `tensor`.
    void read(uint64_t offset, std::span<std::byte> into, std::string_view tensor = {}) const;
    /// Asks the system to start fetching a range from the disk.
    void readAhead(uint64_t offset, uint64_t size) const;

private:
    int m_descriptor;
    std::string m_name;
};

/// What this process can still take: the least that the system, its container and its limits leave.
uint64_t availableMemoryBytes();

/// The stamp of the running program's own file.
FileStamp programStamp();
/// The folder of that file.
std::filesystem::path programFolder();

/// From now on, Ctrl-C and a request to terminate are answered with a line on standard error before they end the
/// program.
void announceInterruptions();

bool standardErrorIsTerminal();

/// True if `path` is the very file or pipe that standard output goes to, under any name.
bool isStandardOutput(const std::filesystem::path& path);
/// The open descriptor that `path` stands for, as /dev/stderr and /dev/fd/3 do.
std::optional<int> descriptorNamedBy(std::filesystem::path path);

/// Lets other threads go first, from now on: also before the threads that this one starts.
void lowerThreadPriority();

} // namespace ql
