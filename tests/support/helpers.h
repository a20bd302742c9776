#pragma once

#include "engine/core/text.h"
#include "engine/run/run.h"
#include "tests/support/synthetic.h"
#include "widgets/qt_text.h"

#include <QTemporaryDir>
#include <QTest>

#include <map>

#define QVERIFY_CONTAINS(text, part)                                                                                   \
    do {                                                                                                               \
        const QString whole = ql::test::asQString(text);                                                               \
        QVERIFY2(whole.contains(ql::test::asQString(part)), qPrintable(whole));                                        \
    } while (false)
#define QVERIFY_CLOSE(actual, expected, tolerance)                                                                     \
    do {                                                                                                               \
        const auto both = std::make_pair(actual, expected);                                                            \
        QVERIFY2(std::abs(both.first - both.second) <= (tolerance),                                                    \
                 (ql::exactNumber(both.first) + " != " + ql::exactNumber(both.second)).c_str());                       \
    } while (false)

namespace ql::test {

namespace fs = std::filesystem;

constexpr CandidateId kSecondCandidate{1};

inline QString asQString(const QString& text) {
    return text;
}
inline QString asQString(const std::string& text) {
    return qs(text);
}
inline QString asQString(const char* text) {
    return text;
}
inline QString asQString(const fs::path& path) {
    return qs(path.string());
}

inline fs::path fixture(const fs::path& name) {
    return fs::path(SOURCE_DIR) / "tests/fixtures" / name;
}
inline fs::path demo(const fs::path& name) {
    return fs::path(SOURCE_DIR) / "resources/demo" / name;
}

/// A temporary folder, which also becomes the user's cache, settings and Hugging Face folder.
class Sandbox {
public:
    Sandbox();

    fs::path operator/(const fs::path& name) const { return fs::path(m_folder.path().toStdString()) / name; }

private:
    QTemporaryDir m_folder;
};

std::string readFile(const fs::path& path);
using CsvRow = std::map<std::string, std::string>;
std::vector<CsvRow> parseCsv(std::string_view text);
double numberIn(const CsvRow& row, const std::string& column);

/// The first path is the reference, unless it is the only one.
RunRequest requestFor(const std::vector<fs::path>& paths, const fs::path& importance = {});
Report reportOf(RunRequest request);
ComparisonPtr pairPaths(const std::vector<fs::path>& paths, const fs::path& importance = {});
Report analyse(const std::vector<fs::path>& paths, const AnalysisOptions& options = {},
               const fs::path& importance = {});

Report check(const std::vector<fs::path>& paths, const fs::path& adapter = {});
const TensorRecord& recordNamed(const Report& report, std::string_view name);
const Weight& weightNamed(const Model& model, std::string_view name);
/// The message of the Error that `action` throws; empty if it throws none.
std::string errorOf(const std::function<void()>& action);

/// The output error of each path after the first, without the cache.
std::vector<OutputError> outputErrorsOf(const std::vector<fs::path>& paths, ScoringRequest request);
/// A request for the token ids in a file.
ScoringRequest onTokenIds(const fs::path& file);

struct LlamaShape {
    int blocks = 1;
    int64_t width = 0;
    int64_t keyWidth = 0;
    int64_t mlpWidth = 0;
    int64_t vocabulary = 0;
};
/// A whole Llama of zeros in bf16, with heads of 128 features and the demo's tokenizer, as a sparse file. Returns
/// `folder`.
fs::path makeSparseLlama(const fs::path& folder, const LlamaShape& shape);

/// A reference and a 4-bit candidate of `tensors` matrices of zeros, as sparse files: slow to read, but free to make.
std::vector<fs::path> makeSparsePair(const fs::path& folder, int tensors, Extent extent);

} // namespace ql::test
