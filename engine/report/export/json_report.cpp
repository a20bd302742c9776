#include "engine/report/export/json_report.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/report_fields.h"

#include <QByteArray>
#include <nlohmann/json.hpp>

#include <cmath>

namespace ql {
namespace {

/// Writes straight to text: a tree of JSON values would take many times the report's memory.
class JsonWriter {
public:
    std::string take(const Report& report) {
        m_text = concat(R"({"format":")", kReportFormatName, R"(","format_version":)", kReportFormatVersion,
                        R"(,"program_version":")" QUANTLOUPE_VERSION "\"");
        writeFields(report);
        m_pieces.push_back(std::move(m_text += "}\n"));
        return joinedAndFreed(std::move(m_pieces));
    }

private:
    void write(const std::string& text) {
        // JSON itself lets some control characters through, and the report may go to a terminal.
        const bool escapesAll = printable(text) != text;
        m_text += nlohmann::json(text).dump(-1, ' ', escapesAll, nlohmann::json::error_handler_t::replace);
    }
    void write(bool flag) { m_text += flag ? "true" : "false"; }
    void write(Named auto value) { write(std::string(namesOf(value).at(static_cast<size_t>(value)))); }
    void write(std::integral auto integer) { m_text += std::to_string(integer); }
    void write(Id auto id) { write(size_t{id}); }

    void write(std::floating_point auto number) {
        if (!std::isfinite(number))
            write(exactNumber(number));
        else // JSON readers take -0 for an integer, and lose its sign
            m_text += number == 0 && std::signbit(number) ? "-0.0" : exactNumber(number);
    }
    void write(const std::vector<float>& values) {
        const auto bytes = QByteArray::fromRawData(reinterpret_cast<const char*>(values.data()),
                                                   std::ssize(values) * qsizetype{sizeof(float)});
        m_text += concat('"', bytes.toBase64().toStdString(), '"');
    }
    void write(const std::vector<RecordPtr>& records) {
        constexpr size_t kRun = 32;
        m_pieces.push_back(std::exchange(m_text, std::string(1, ']')) + '[');
        const size_t first = m_pieces.size();
        m_pieces.resize(first + (records.size() + kRun - 1) / kRun);
        parallelFor(m_pieces.size() - first, [&](size_t run) {
            JsonWriter part;
            for (size_t i = run * kRun; i < std::min((run + 1) * kRun, records.size()); ++i) {
                part.m_text += i > 0 ? "," : "";
                part.write(records[i]);
            }
            (m_pieces[first + run] = std::move(part.m_text)).shrink_to_fit();
        });
    }
    template <class T>
    void write(const std::pair<std::string, T>& pair) {
        m_text += '[';
        write(pair.first);
        m_text += ',';
        write(pair.second);
        m_text += ']';
    }
    template <class T>
    void write(const std::optional<T>& value) {
        write(value.value());
    }
    template <class T>
    void write(const Boxed<T>& value) {
        write(*value);
    }
    template <class T>
    void write(const std::shared_ptr<T>& value) {
        m_text += '\n';
        write(*value);
    }
    template <class T>
    void write(const T& value)
        requires std::is_class_v<T>
    {
        if constexpr (std::ranges::range<T>) {
            m_text += '[';
            for (const auto& item : value) {
                m_text += m_text.back() == '[' ? "" : ",";
                write(item);
            }
            m_text += ']';
        } else {
            m_text += '{';
            writeFields(value);
            m_text += '}';
        }
    }

    void writeFields(const auto& value) {
        const auto writeField = [this]<class T>(std::string_view key, const T& field) {
            // A script can rely on `findings` being there.
            if constexpr (std::is_class_v<T> && !std::is_same_v<T, std::string> &&
                          !std::is_same_v<T, std::vector<Finding>>) {
                if (isEmpty(field))
                    return;
            }
            m_text += concat(m_text.back() == '{' ? "\"" : ",\"", key, "\":");
            write(field);
        };
        visitFields(value, writeField);
        visitTexts(value, writeField);
    }

    template <class T>
    static bool isEmpty(const T& field) {
        if constexpr (requires { field.has_value(); })
            return !field.has_value();
        else if constexpr (std::ranges::range<T>)
            return field.empty();
        else
            return field == T();
    }

    std::vector<std::string> m_pieces; ///< what comes before m_text
    std::string m_text;
};

} // namespace

std::string reportJson(const Report& report) {
    return JsonWriter().take(report);
}

} // namespace ql
