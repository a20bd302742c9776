#include "engine/report/import/llama_log.h"

#include "engine/containers/block_types.h"
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/report/import/imported.h"

#include <QRegularExpression>

#include <cmath>
#include <set>

namespace ql {
namespace {

using Match = QRegularExpressionMatch;

std::string captured(const Match& match, const char* group) {
    return match.captured(group).toStdString();
}

/// GGUF lists the innermost dimension first, and pads with 1.
std::optional<Shape> shapeOf(const Match& match, bool isGgufOrder) {
    static const QRegularExpression separator("[,x]");
    std::vector<std::optional<int64_t>> dims;
    for (const QString& dim : match.captured("dims").split(separator))
        dims.emplace_back(parseIndex(dim.trimmed().toStdString()));
    while (isGgufOrder && dims.size() > 1 && dims.back() == 1)
        dims.pop_back();
    if (isGgufOrder)
        std::ranges::reverse(dims);
    return checkedShape(dims);
}

Problem failedRun(const std::filesystem::path& path, qsizetype line, QString cause) {
    // The folders of the publisher's machine have no place in a shared report.
    static const QRegularExpression foldersAndFullStop(R"([^\s'"]*[/\\]|\.$)");
    cause.remove(foldersAndFullStop);
    return {.kind = Problem::Kind::FailedRun,
            .file = concat(path.filename().string(), ", line ", line + 1),
            .cause = cause.isEmpty() ? "the run failed" : "the run failed: " + cause.toStdString()};
}

/// The exception that ended the converter. It also prints those that it catches, and then goes on to its last line.
std::optional<Problem> failureOfConversion(const QStringList& lines, const std::filesystem::path& path) {
    static const QRegularExpression exception(R"(^\s*(?<cause>[\w.]*(Error|Exception|Interrupt)(: .*\S)?)\s*$)");
    static const QRegularExpression progress(R"(successfully exported|^\s*Wrote |^\s*Writing|^\s*INFO:)");
    std::optional<Problem> failure;
    bool isInTraceback = false;
    for (qsizetype line = 0; line < lines.size(); ++line) {
        isInTraceback |= lines[line].contains("Traceback (most recent call last)");
        if (const Match match = exception.match(lines[line]); isInTraceback && match.hasMatch())
            failure = failedRun(path, line, match.captured("cause"));
        else if (progress.match(lines[line]).hasMatch())
            failure.reset();
    }
    return failure;
}

/// The converter's lines. A later one for the same tensor tells the type that was written.
void readConversion(const QStringList& lines, const std::string& label, Importer& importer) {
    static const std::array patterns{
        QRegularExpression(R"((?<name>\S+),\s+torch\.\w+\s+-->\s+(?<type>\w+),\s+shape\s*=\s*\{(?<dims>[\d, ]+)\})"),
        QRegularExpression(R"(Writing tensor\s+(?<name>\S+)\s*\|\s*size\s+(?<dims>[\dx ]+)\|\s*type\s+(?<type>\w+))"),
        QRegularExpression(R"(\s->\s+(?<name>\S+)\s*\|\s*(?<type>\w+)\s*\|\s*\[(?<dims>[\d, ]+)\])")};
    for (const QString& line : lines) {
        for (const QRegularExpression& pattern : patterns) {
            const Match match = pattern.match(line);
            const std::optional<Shape> shape =
                match.hasMatch() ? shapeOf(match, &pattern == patterns.data()) : std::nullopt;
            if (!shape)
                continue;
            const std::string name = match.captured("name").section(u':', -1).toStdString();
            TensorRecord& record = importer.record(name);
            record.shape = shape;
            Importer::entry(record, importer.candidateLabelled(label)) = {
                .storage = storageOf(name, captured(match, "type"), *shape)};
        }
    }
}

class QuantizeLog {
public:
    QuantizeLog(const QStringList& lines, const std::filesystem::path& path, Importer& importer)
        : m_lines(lines), m_path(path), m_importer(importer) {}

    void read() {
        for (qsizetype line = 0; line < m_lines.size(); ++line) {
            if (const Match match = tensorLine().match(m_lines[line]); match.hasMatch())
                readTensor(match, line);
            else
                readSetting(m_lines[line]);
            readFailure(line);
        }
        endRun();
    }

private:
    static const QRegularExpression& tensorLine() {
        static const QRegularExpression pattern(
            R"(\[\s*(?<index>\d+)\s*/\s*(?<count>\d+)\s*\]\s*(?<name>\S+)\s+-\s+\[(?<dims>[^\]]*)\]?(,\s*type\s*=\s*(?<type>\w+),)?)");
        return pattern;
    }

    static const QRegularExpression& startLine() {
        static const QRegularExpression pattern(
            R"((quantizing|quantization size for) ('.*' to )?'(?<file>.*)' as (?<name>\w+))");
        return pattern;
    }

    void readSetting(const QString& line) {
        // llama.cpp chooses all types before it quantizes, and so says these before the tensors' entries.
        static const QRegularExpression manual(
            R"((?<name>\S+)\s+- (?<event>applying manual override|ncols\s+\d+ not divisible))");
        static const QRegularExpression setting(R"(- kv\s+\d+:\s+(?<key>\S+)\s+\S+\s+=\s+(?<value>.*\S))");
        if (const Match match = startLine().match(line); match.hasMatch()) {
            endRun();
            m_recipe = upperCase(captured(match, "name"));
            m_fileName = withoutSuffix(fileNameIn(captured(match, "file")), ".gguf");
        } else if (const Match own = setting.match(line);
                   own.hasMatch() && own.captured("key") != "general.file_type") {
            m_metadata.emplace_back(captured(own, "key"), captured(own, "value"));
        } else if (const Match choice = manual.match(line); choice.hasMatch()) {
            if (choice.captured("event").startsWith("applying"))
                m_byCustomRule.insert(captured(choice, "name"));
            else
                m_byCustomRule.erase(captured(choice, "name"));
        }
    }

    void startRun() {
        std::string label = m_recipe.empty() ? m_path.stem().string() : m_fileName;
        if (!containsInAnyCase(label, lowerCase(m_recipe)))
            label += "-" + m_recipe;
        if (std::ranges::contains(m_importer.report.candidates, label, &ModelInfo::label))
            label += concat("-", m_importer.report.candidates.size() + 1);
        ModelInfo& model = m_importer.report.candidates[m_run.emplace(m_importer.candidateLabelled(label))];
        model.metadata = std::exchange(m_metadata, {});
        if (!m_recipe.empty())
            model.metadata.emplace_back("general.file_type", std::exchange(m_recipe, {}));
    }

    void endRun() {
        if (m_run && m_seen < m_promised)
            m_importer.report.candidates[*m_run].notes.push_back(concat("the log has only ", m_seen, " of its ",
                                                                        counted(m_promised, "tensor"),
                                                                        ", and the totals are of those"));
        m_run.reset();
        m_seen = 0;
        m_hasFailed = false;
        m_unfinished = nullptr;
        m_byCustomRule.clear();
    }

    /// What follows a tensor's name and type in its entry.
    struct Outcome {
        std::string type; ///< empty if it keeps its own
        Match sizes;
        bool isByCustomRule = false;
    };

    /// Other output can land inside an entry, and push its end down by any number of lines.
    [[nodiscard]] Outcome outcomeOf(const Match& start, qsizetype line) const {
        static const QRegularExpression converting(R"((quantizing|converting) to (?<type>\w+) \.\.)");
        static const QRegularExpression sizes(
            R"(size =\s*[\d.]+ Mi?B(\s*->\s*(?<size>[\d.]+) Mi?B(\s*\((?<planned>\w+)\))?)?(\s*\|\s*hist:(?<shares>[\d. ]*))?)");
        Outcome outcome{.isByCustomRule = m_byCustomRule.contains(captured(start, "name"))};
        for (qsizetype next = line; next < m_lines.size(); ++next) {
            if (next > line &&
                (tensorLine().match(m_lines[next]).hasMatch() || startLine().match(m_lines[next]).hasMatch()))
                break;
            const QString text = next == line ? m_lines[line].sliced(start.capturedEnd()) : m_lines[next];
            outcome.isByCustomRule |= text.contains("Using custom type");
            // A type that was asked for can still be too wide for the rows.
            outcome.isByCustomRule &= !text.contains("fallback quantization");
            if (const Match match = converting.match(text); match.hasMatch())
                outcome.type = captured(match, "type");
            // Another program's sizes have no arrow.
            const Match match = sizes.match(text);
            if (match.hasMatch() && (outcome.type.empty() || match.hasCaptured("size"))) {
                outcome.sizes = match;
                outcome.type += captured(match, "planned");
                break;
            }
        }
        return outcome;
    }

    /// The first line that says so has the cause, and the others only repeat that it failed.
    void readFailure(qsizetype line) {
        static const QRegularExpression refusal(R"(failed to quantize(: (?<cause>.*\S)| model from))");
        static const QRegularExpression crash(
            R"((?<cause>GGML_ASSERT[(:].*\S|terminate called .*\S|Segmentation fault|^\s*Killed\s*$))");
        // A crash after the last tensor is that of whatever was run next.
        const bool isComplete = m_run && m_seen >= m_promised && m_unfinished == nullptr;
        Match match = refusal.match(m_lines[line]);
        if (!match.hasMatch() && !isComplete)
            match = crash.match(m_lines[line]);
        if (!match.hasMatch() || m_hasFailed || (!m_run && m_recipe.empty()))
            return;
        if (!m_run)
            startRun();
        m_hasFailed = true;
        m_importer.report.candidates[m_run.value()].problems.push_back(
            failedRun(m_path, line, match.captured("cause")));
        // The entry at which it stopped is cut short for that reason, and not by damage to the log.
        if (m_unfinished != nullptr)
            Importer::entry(*m_unfinished, *m_run) = {.status = Status::NotComputed};
    }

    void readTensor(const Match& start, qsizetype line) {
        const std::string name = captured(start, "name");
        TensorRecord& record = m_importer.record(name);
        if (m_run && Importer::entry(record, *m_run).status != Status::Absent)
            endRun();
        if (!m_run)
            startRun();
        ++m_seen;
        m_promised = start.captured("count").toUInt();
        const auto [converted, end, isByCustomRule] = outcomeOf(start, line);
        const std::optional<Shape> shape = shapeOf(start, true);
        Entry& entry = Importer::entry(record, m_run.value());
        if (!shape || !end.hasMatch() || start.captured("type").isEmpty() ||
            converted.empty() != end.captured("size").isEmpty()) {
            entry = damagedEntry(Error(concat(m_path.filename().string(), ", line ", line + 1), name,
                                       "the line is damaged or cut short"));
            m_unfinished = &record;
            return;
        }
        m_unfinished = nullptr;
        record.shape = shape;
        Storage storage = storageOf(name, converted.empty() ? captured(start, "type") : converted, *shape);
        if (storage.bytes == 0)
            storage.bytes = static_cast<uint64_t>(std::min(end.captured("size").toDouble(), 1e9) * (1 << 20));
        if (isByCustomRule)
            storage.overridingRule = "custom type";
        entry = {};
        // Types of more than 4 bits had their codes pooled into the same 16 bins.
        if (const QStringList shares = end.captured("shares").split(u' ', Qt::SkipEmptyParts);
            shares.size() == 16 &&
            (storage.ggmlType == ggmlTypeNamed("Q4_0") || storage.ggmlType == ggmlTypeNamed("Q4_1"))) {
            for (const QString& share : shares)
                entry.codeCounts.push_back(
                    static_cast<uint64_t>(std::min(share.toDouble(), 1.0) * static_cast<double>(storage.weights)));
        }
        entry.storage = std::move(storage);
    }

    const QStringList& m_lines;
    const std::filesystem::path& m_path;
    Importer& m_importer;
    std::string m_recipe;                                        ///< of the run that starts next
    std::string m_fileName;                                      ///< likewise
    std::vector<std::pair<std::string, std::string>> m_metadata; ///< likewise
    std::optional<size_t> m_run;
    size_t m_seen = 0;
    size_t m_promised = 0;
    bool m_hasFailed = false;
    TensorRecord* m_unfinished = nullptr; ///< the last tensor, if its entry has no end
    std::set<std::string> m_byCustomRule;
};

} // namespace

std::optional<Report> reportOfLlamaLog(const std::string& text, const std::filesystem::path& path) {
    static const QRegularExpression colours("\x1B\\[[\\d;]*m");
    constexpr qsizetype kLongestLine = 1000; // the patterns take time by the square of it
    QStringList lines = QString::fromStdString(text).replace(colours, QString()).replace(u'\t', u' ').split(u'\n');
    for (QString& line : lines)
        line.truncate(kLongestLine);
    Importer importer(Origin::LlamaLog);
    QuantizeLog(lines, path, importer).read();
    if (importer.report.candidates.empty()) {
        readConversion(lines, path.stem().string(), importer);
        if (const std::optional<Problem> failure = failureOfConversion(lines, path);
            failure && !importer.report.candidates.empty())
            importer.report.candidates.front().problems.push_back(*failure);
    }
    return importer.report.candidates.empty() ? std::nullopt : std::optional(importer.finish());
}

} // namespace ql
