#pragma once

#include "engine/analysis/comparison.h"

namespace ql {

struct OutputFile {
    std::filesystem::path path;
    /// May be called on any thread.
    std::function<std::string()> makeBytes;
    bool createsFolder = false;
    bool isReport = false; ///< the JSON report
};

/// The files that are open, and so must not be written over.
class InputFiles {
public:
    InputFiles() = default;
    InputFiles(const std::vector<ModelPtr>& models, const Extras& extras);

    void add(const std::filesystem::path& results) { m_results.push_back(results); }
    /// The file that the models are run on; empty for none.
    void setText(const std::filesystem::path& text) { m_text = text; }
    /// Throws Error if writing to `path` would replace an input. Only a saved report that is open whole and by itself
    /// may be saved again as a report, which loses nothing.
    void refuseAsOutput(const std::filesystem::path& path, bool isReport = false) const;

private:
    std::vector<SourceFile> m_ofModels;
    std::vector<std::filesystem::path> m_results;
    std::filesystem::path m_text;
    bool m_isOneWholeReport = false;
};

/// Writes all of it or, throwing Error or Cancelled, leaves the file as it was.
void writeOutput(const OutputFile& file, const InputFiles& inputs, const std::stop_token& stop = {});

} // namespace ql
