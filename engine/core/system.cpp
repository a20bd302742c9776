#include "engine/core/system.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ql {
namespace {

std::string lastError() {
    return std::generic_category().message(errno);
}

int64_t nanoseconds(const timespec& time) {
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void announceAndEnd(int signal) {
    constexpr std::string_view kLine = "\nquantloupe: interrupted; each output is either whole or as it was\n";
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, kLine.data(), kLine.size());
    // Dying of the signal tells a shell's loop to stop too.
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

} // namespace

// O_NONBLOCK keeps a named pipe from hanging the call; regular files ignore it.
SystemFile::SystemFile(const std::filesystem::path& path, std::string name)
    : m_descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), m_name(std::move(name)) {
    if (m_descriptor < 0 && errno == ENOENT)
        throw Error(m_name, {}, "the file is missing", Error::Kind::MissingFile);
    if (m_descriptor < 0)
        throw Error(m_name, {}, lastError(), Error::Kind::ReadFailed);
    struct stat status{};
    if (::fstat(m_descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        ::close(m_descriptor);
        throw Error(m_name, "is not a regular file");
    }
}

SystemFile::~SystemFile() {
    ::close(m_descriptor);
}

FileStamp SystemFile::stamp() const {
    struct stat status{};
    if (::fstat(m_descriptor, &status) != 0)
        throw Error(m_name, {}, lastError(), Error::Kind::ReadFailed);
    return {static_cast<uint64_t>(status.st_size), status.st_ino, nanoseconds(status.st_mtim),
            nanoseconds(status.st_ctim), status.st_nlink == 0};
}

void SystemFile::read(uint64_t offset, std::span<std::byte> into, std::string_view tensor) const {
    while (!into.empty()) {
        const ssize_t count = ::pread(m_descriptor, into.data(), into.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            throw Error(m_name, tensor, count == 0 ? "the file became shorter while it was read" : lastError(),
                        Error::Kind::ReadFailed);
        into = into.subspan(static_cast<size_t>(count));
        offset += static_cast<uint64_t>(count);
    }
}

void SystemFile::readAhead(uint64_t offset, uint64_t size) const {
    // Linux cuts each request down to the device's read-ahead window, which is 128 KiB by default.
    constexpr uint64_t kStep = uint64_t{128} << 10;
    for (uint64_t done = 0; done < size; done += kStep) {
        ::posix_fadvise(m_descriptor, static_cast<off_t>(offset + done),
                        static_cast<off_t>(std::min(kStep, size - done)), POSIX_FADV_WILLNEED);
    }
}

uint64_t availableMemoryBytes() {
    // The number after `key` in one of the kernel's files, or its first word for an empty key.
    const auto numberIn = [](const char* path, std::string_view key) -> std::optional<uint64_t> {
        std::ifstream file(path);
        for (std::string word; word != key && file >> word;) {
        }
        uint64_t number = 0;
        return file >> number ? std::optional(number) : std::nullopt;
    };
    constexpr uint64_t kKibibyte = 1024;
    const auto physical = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    uint64_t available = numberIn("/proc/meminfo", "MemAvailable:").value_or(physical / kKibibyte) * kKibibyte;
    const auto lowerTo = [&](std::optional<uint64_t> limit, std::string_view usedKey) {
        const uint64_t used = numberIn("/proc/self/status", usedKey).value_or(0) * kKibibyte;
        if (limit)
            available = std::min(available, *limit - std::min(*limit, used));
    };
    lowerTo(numberIn("/sys/fs/cgroup/memory.max", ""), "VmRSS:");
    lowerTo(numberIn("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""), "VmRSS:");
    for (const auto& [resource, usedKey] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            lowerTo(limit.rlim_cur, usedKey);
    }
    return available;
}

FileStamp programStamp() {
    return SystemFile("/proc/self/exe", "the program").stamp();
}

std::filesystem::path programFolder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

void announceInterruptions() {
    for (const int signal : {SIGINT, SIGTERM}) {
        if (std::signal(signal, announceAndEnd) == SIG_IGN) // as for a job in the background
            std::signal(signal, SIG_IGN);
    }
}

void lowerThreadPriority() {
    // On Linux a nice value belongs to one thread. Counting from the main thread's makes a second call harmless.
    ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, static_cast<id_t>(::getpid())) + 8);
}

bool isStandardOutput(const std::filesystem::path& path) {
    struct stat named{};
    struct stat output{};
    return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
           named.st_ino == output.st_ino;
}

std::optional<int> descriptorNamedBy(std::filesystem::path path) {
    namespace fs = std::filesystem;
    constexpr int kMostLinks = 40;
    std::error_code ignored;
    for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
        const fs::path folder = fs::absolute(path).parent_path();
        if (fs::equivalent(folder, "/dev/fd", ignored))
            return parseIndex(path.filename().string());
        path = folder / fs::read_symlink(path, ignored);
    }
    return std::nullopt;
}

bool standardErrorIsTerminal() {
    return ::isatty(STDERR_FILENO) != 0;
}

} // namespace ql
