#include "engine/report/import/json_report.h"

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/report/report_fields.h"

#include <QByteArray>
#include <nlohmann/json.hpp>

#include <cstring>
#include <utility>

namespace ql {
namespace {

void require(bool holds, std::string_view otherwise) {
    if (!holds)
        throw Error(otherwise);
}

/// Counts and sizes are later used as indices and divisors, so they are checked here, once.
void check(const auto& /*value*/) {}

void check(const CellMap& map) {
    const auto isSane = [](int64_t length) { return length >= 0 && length <= Shape::value_type{1} << 44; };
    require(map.rect.row == 0 && map.rect.col == 0 && isSane(map.rect.rows) && isSane(map.rect.cols) &&
                isSane(map.cell.rows - 1) && isSane(map.cell.cols - 1) && map.size().rows < 1 << 15 &&
                map.size().cols < 1 << 15 && map.size().area() == std::ssize(map.rms) &&
                map.rms.size() == map.peak.size(),
            "a map does not fit its size");
}

void check(const Profile& profile) {
    require(profile.binSize > 0 && profile.binSize <= int64_t{1} << 44, "a profile has no valid bin size");
}

void check(const TensorRecord& record) {
    double volume = 1;
    for (const int64_t dim : record.shape.value_or(Shape()))
        volume *= dim < 0 ? HUGE_VAL : static_cast<double>(std::max<int64_t>(dim, 1));
    require(volume <= 0x1p44, "a shape is negative or too large");
}

void check(const Overrides& overrides) {
    const auto exists = [&](std::optional<size_t> rule) { return !rule || *rule < overrides.rules.size(); };
    for (const LayerOverride& layer : overrides.layers)
        require(exists(layer.rule) && std::ranges::all_of(layer.losers, exists),
                "a layer names a rule that does not exist");
    require(std::ranges::all_of(overrides.rules, exists, &Rule::expandedFrom), "a rule names one that does not exist");
}

void check(const Report& report) {
    require(!report.candidates.empty(), "it names no models to compare");
    for (const RecordPtr& record : report.tensors)
        require(record->candidates.size() == report.candidates.size(),
                record->name + " lacks an entry for some candidate");
    if (const auto& part = report.part)
        require(part->number >= 1 && part->number <= part->count && part->count <= ReportPart::kMostParts &&
                    part->places.size() == report.tensors.size() &&
                    std::ranges::all_of(part->places, [&](TensorId place) { return place < part->tensors; }),
                "it is no valid part");
    for (const Finding& finding : report.findings)
        require((finding.candidate ? *finding.candidate < report.candidates.size() : report.reference.has_value()) &&
                    std::ranges::all_of(finding.tensors, [&](size_t id) { return id < report.tensors.size(); }),
                "a finding names what does not exist");
}

struct JsonReader {
    static void read(const Json& json, std::string& text) { json.get_to(text); }
    static void read(const Json& json, bool& flag) { json.get_to(flag); }

    template <class T>
    static void read(const Json& json, std::pair<std::string, T>& pair) {
        read(json.at(0), pair.first);
        read(json.at(1), pair.second);
    }

    template <Named T>
    static void read(const Json& json, T& value) {
        const auto& names = namesOf(value);
        const auto* found = std::ranges::find(names, json.get<std::string>());
        require(found != names.end(), "an unknown word");
        value = static_cast<T>(found - names.begin());
    }

    template <std::integral T>
    static void read(const Json& json, T& integer) {
        const std::optional<int64_t> value = integerOf(json);
        require(value && std::in_range<T>(*value), "expected a whole number");
        integer = static_cast<T>(value.value_or(0));
    }

    template <std::floating_point T>
    static void read(const Json& json, T& number) {
        using Limits = std::numeric_limits<T>;
        if (json.is_string() && (json == "inf" || json == "-inf" || json == "nan"))
            number = json == "nan" ? Limits::quiet_NaN() : json == "inf" ? Limits::infinity() : -Limits::infinity();
        else
            json.get_to(number);
    }

    static void read(const Json& json, std::vector<float>& values) {
        const auto bytes = QByteArray::fromBase64Encoding(QByteArray::fromStdString(json.get<std::string>()),
                                                          QByteArray::AbortOnBase64DecodingErrors);
        const auto size = static_cast<size_t>(bytes.decoded.size());
        require(bytes && size % sizeof(float) == 0, "expected float32 values in base64");
        values.resize(size / sizeof(float));
        std::ranges::copy(std::as_bytes(std::span(bytes.decoded.constData(), size)),
                          std::as_writable_bytes(std::span(values)).begin());
    }

    static void read(const Json& json, Percentiles& values) {
        for (size_t i = 0; i < values.size(); ++i)
            read(json.at(i), values[i]);
    }

    template <class T>
    static void read(const Json& json, std::optional<T>& value) {
        read(json, value.emplace());
    }

    template <class T>
    static void read(const Json& json, Boxed<T>& value) {
        read(json, value.edit());
    }

    template <class T>
    static void read(const Json& json, std::shared_ptr<const T>& value) {
        auto fresh = std::make_shared<T>();
        read(json, *fresh);
        value = std::move(fresh);
    }

    template <class T>
    static void read(const Json& json, std::vector<T>& items) {
        require(json.is_array(), "expected a list");
        items.reserve(json.size());
        for (const Json& item : json)
            read(item, items.emplace_back());
    }

    /// Keys that are absent keep their defaults, and unknown ones are ignored.
    template <class T>
    static void read(const Json& json, T& value)
        requires std::is_class_v<T>
    {
        require(json.is_object(), "expected an object");
        visitFields(value, [&](std::string_view key, auto& field) {
            try {
                if (const Json& stored = member(json, key); !stored.is_null())
                    read(stored, field);
            } catch (const Json::exception&) {
                throw Error(key, "it has the wrong type");
            } catch (const Error& error) {
                throw Error(key, error.what());
            }
        });
        check(std::as_const(value));
    }
};

} // namespace

Report readReport(const Json& root, const std::filesystem::path& path) {
    const std::optional<int64_t> version = integerOf(member(root, "format_version"));
    if (!version)
        throw Error(path.string(), "the report is damaged: it has no format_version");
    if (*version > kReportFormatVersion) {
        throw Error(path.string(),
                    concat("is a report of format ", *version, ", and this Quantloupe reads up to format ",
                           kReportFormatVersion, "; use a newer one"));
    }
    try {
        Report report;
        JsonReader::read(root, report);
        return report;
    } catch (const Error& error) {
        throw Error(path.string(), concat("the report is damaged: ", error.what()));
    }
}

} // namespace ql
