#pragma once

#include "engine/containers/header.h"

#include <map>

namespace ql {

/// An importance matrix of llama.cpp, in either form: for each tensor, the mean squared activation of each input.
/// Only its directory is kept in memory.
class ImportanceFile {
public:
    /// Throws Error if the file is no importance matrix, or is damaged.
    explicit ImportanceFile(const std::filesystem::path& path);

    /// True for a file that starts as one does.
    static bool recognizes(const std::filesystem::path& path);

    [[nodiscard]] const SourceFile& source() const { return *m_source; }
    /// The GGUF names of the tensors that it covers.
    [[nodiscard]] std::vector<std::string> tensorNames() const;
    /// Empty if the entry has another shape, or the expert was never used. Throws Error.
    [[nodiscard]] std::vector<float> read(const std::string& tensorName, std::optional<int64_t> expert,
                                          int64_t inputs) const;

    /// Those of all its experts, one after another. Throws Error.
    [[nodiscard]] std::vector<float> readWhole(const std::string& tensorName) const;
    /// A file of the older form, which llama-quantize reads alike, with all these entries and the `added` ones. Throws
    /// Error.
    [[nodiscard]] std::string bytesWith(const std::map<std::string, std::vector<float>>& added) const;

private:
    struct Entry {
        uint64_t sumsOffset = 0;
        int64_t sumCount = 0;
        /// The GGUF form has a count per expert; the older form has one number of calls.
        uint64_t countsOffset = 0;
        int64_t experts = 0;
        int32_t calls = 0;
    };

    void readGgufForm(const Header& header);
    void readOlderForm(const SystemFile& file);

    std::shared_ptr<const SourceFile> m_source;
    std::map<std::string, Entry> m_entries;
};

} // namespace ql
