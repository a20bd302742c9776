#include "engine/report/import/llama_log.h"

#include "engine/containers/block_types.h"
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/report/import/imported.h"

#include <QRegularExpression>

#include <cmath>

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
        }
        endRun();
    }

private:
    static const QRegularExpression& tensorLine() {
        static const QRegularExpression pattern(
            R"(\[\s*(?<index>\d+)\s*/\s*(?<count>\d+)\s*\]\s*(?<name>\S+)\s+-\s+\[(?<dims>[^\]]*)\]?(,\s*type\s*=\s*(?<type>\w+),)?)");
        return pattern;
    }

    void readSetting(const QString& line) {
        static const QRegularExpression recipe(
            R"((quantizing|quantization size for) ('.*' to )?'(?<file>.*)' as (?<name>\w+))");
        static const QRegularExpression setting(R"(- kv\s+\d+:\s+(?<key>\S+)\s+\S+\s+=\s+(?<value>.*\S))");
        if (const Match match = recipe.match(line); match.hasMatch()) {
            endRun();
            m_recipe = upperCase(captured(match, "name"));
            m_fileName = withoutSuffix(fileNameIn(captured(match, "file")), ".gguf");
        } else if (const Match own = setting.match(line);
                   own.hasMatch() && own.captured("key") != "general.file_type") {
            m_metadata.emplace_back(captured(own, "key"), captured(own, "value"));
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
    }

    /// Other messages can land inside a tensor's line, and push its end onto later ones.
    [[nodiscard]] QString restOf(const Match& start, qsizetype line) const {
        constexpr qsizetype kMostLines = 12;
        QString rest = m_lines[line].sliced(start.capturedEnd());
        for (qsizetype next = line + 1; next < std::min(line + kMostLines, m_lines.size()) &&
                                        !rest.contains("size =") && !tensorLine().match(m_lines[next]).hasMatch();
             ++next)
            rest += u' ' + m_lines[next];
        return rest;
    }

    void readTensor(const Match& start, qsizetype line) {
        static const QRegularExpression result(
            R"(((quantizing|converting) to (?<type>\w+) \.\..*?)?size =\s*[\d.]+ Mi?B(\s*->\s*(?<size>[\d.]+) Mi?B(\s*\((?<planned>\w+)\))?)?(\s*\|\s*hist:(?<shares>[\d. ]*))?)");
        const std::string name = captured(start, "name");
        TensorRecord& record = m_importer.record(name);
        if (m_run && Importer::entry(record, *m_run).status != Status::Absent)
            endRun();
        if (!m_run)
            startRun();
        ++m_seen;
        m_promised = start.captured("count").toUInt();
        const Match end = result.match(restOf(start, line));
        const std::string converted = captured(end, "type") + captured(end, "planned");
        const std::optional<Shape> shape = shapeOf(start, true);
        Entry& entry = Importer::entry(record, m_run.value());
        if (!shape || !end.hasMatch() || start.captured("type").isEmpty() ||
            converted.empty() != end.captured("size").isEmpty()) {
            entry = damagedEntry(Error(concat(m_path.filename().string(), ", line ", line + 1), name,
                                       "the line is damaged or cut short"));
            return;
        }
        record.shape = shape;
        Storage storage = storageOf(name, converted.empty() ? captured(start, "type") : converted, *shape);
        if (storage.bytes == 0)
            storage.bytes = static_cast<uint64_t>(std::min(end.captured("size").toDouble(), 1e9) * (1 << 20));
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
    if (importer.report.candidates.empty())
        readConversion(lines, path.stem().string(), importer);
    return importer.report.candidates.empty() ? std::nullopt : std::optional(importer.finish());
}

} // namespace ql
