#include "engine/report/import/json_report.h"

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/names.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/pairing/operand.h"
#include "engine/report/import/format_1.h"
#include "engine/report/import/limits.h"
#include "engine/report/report_fields.h"

#include <QByteArray>
#include <nlohmann/json.hpp>

#include <cstring>
#include <utility>

namespace ql {
namespace {

constexpr CountLimits kCounts{.candidates = 2000, .entries = 16'000'000};
/// Beside its tensors, a report lists every layer of every model's overrides.
constexpr JsonLimits kLimits{.values = 100'000'000, .items = kMaxRows};

void require(bool holds, std::string_view otherwise) {
    if (!holds)
        throw Error(otherwise);
}

/// Counts and sizes are later used as indices and divisors, so they are checked here, once.
void check(const auto& /*value*/) {}

void check(const CellMap& map) {
    const auto isSane = [](int64_t length) { return length >= 0 && length <= kMaxElements; };
    require(map.rect.row == 0 && map.rect.col == 0 && isSane(map.rect.rows) && isSane(map.rect.cols) &&
                isSane(map.cell.rows - 1) && isSane(map.cell.cols - 1) && map.size().rows < 1 << 15 &&
                map.size().cols < 1 << 15 && map.size().area() == std::ssize(map.rms) &&
                map.rms.size() == map.peak.size(),
            "a map does not fit its size");
}

void check(const Profile& profile) {
    require(profile.binSize > 0 && profile.binSize <= kMaxElements && std::ssize(profile.rms) < 1 << 16,
            "a profile has no valid bin size");
}

void check(const Storage& storage) {
    require(storage.bits >= 0 && storage.bits <= 64 && std::abs(int64_t{storage.lowestCode}) <= 256,
            "a width is out of range");
}

void check(const DeclaredScheme& scheme) {
    require(scheme.bits >= 0 && scheme.bits <= 64, "a width is out of range");
}

void check(const WeightError& weight) {
    require(isWithinLimits({weight.row}) && isWithinLimits({weight.col}), "a weight is out of range");
}

void check(const Region& region) {
    require(isWithinLimits({region.count}) && isWithinLimits({region.first.row}) && isWithinLimits({region.first.col}),
            "a region is out of range");
}

void check(const TensorRecord& record) {
    require(isWithinLimits(record.shape.value_or(Shape())), "a shape is negative or too large");
    for (const std::optional<int>& index : {record.place.block, record.place.expert})
        require(!index || (*index >= 0 && *index <= kMaxIndex), "a block or expert is out of range");
}

void check(const Overrides& overrides) {
    const auto exists = [&](std::optional<size_t> rule) { return !rule || *rule < overrides.rules.size(); };
    for (const LayerOverride& layer : overrides.layers)
        require(exists(layer.rule) && std::ranges::all_of(layer.losers, exists),
                "a layer names a rule that does not exist");
    require(std::ranges::all_of(overrides.rules, exists, &Rule::expandedFrom), "a rule names one that does not exist");
    double cost = 0;
    for (const Rule& rule : overrides.rules)
        cost += std::abs(static_cast<double>(rule.costBytes.value_or(0)));
    require(cost < 0x1p58, "the costs of its rules are too large");
}

/// Once its tensors are in.
void checkWhole(const Report& report) {
    checkTotals(report);
    if (const auto& part = report.part)
        require(part->number >= 1 && part->number <= part->count && part->count <= ReportPart::kMostParts &&
                    (part->places.size() == report.tensors.size() ||
                     (part->places.empty() && part->tensors == report.tensors.size())) &&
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
        const std::optional<T> named = valueNamed<T>(namesOf(value), json.get<std::string>());
        require(named.has_value(), "an unknown word");
        value = named.value_or(T());
    }

    template <Id T>
    static void read(const Json& json, T& id) {
        size_t index = 0;
        read(json, index);
        id = T{index};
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

RecordPtr readRecord(std::string_view text, size_t index, const Json& root, int64_t version) {
    const size_t candidates = member(root, "candidates").size();
    try {
        Json json = parseJson(std::string(text), {});
        if (version == 1)
            format1::migrateRecord(json, root);
        if (member(json, "candidates").size() != candidates)
            throw Error(wordOf(member(json, "name")).value_or("it") + " lacks an entry for some candidate");
        RecordPtr record;
        JsonReader::read(json, record);
        return record;
    } catch (const Error& error) {
        throw Error(concat("tensor ", index + 1), error.what());
    }
}

} // namespace

Report readReport(std::string_view text, const std::filesystem::path& path) {
    // Parsed as one tree, half a million tensors would take ten gigabytes.
    SplitJson split = takeList(text, "tensors", path.string(), kMaxRows);
    Json root = parseJson(std::move(split.rest), path.string(), kLimits);
    const std::optional<int64_t> version = integerOf(member(root, "format_version"));
    if (!version)
        throw Error(path.string(), "the report is damaged: it has no format_version");
    if (*version > kReportFormatVersion) {
        throw Error(path.string(),
                    concat("is a report of format ", *version, ", and this Quantloupe reads up to format ",
                           kReportFormatVersion, "; use a newer one"));
    }
    try {
        checkCounts(split.items.size(), member(root, "candidates").size(), kCounts);
        require(member(root, "tensors").empty(), "tensors: expected one list");
        if (*version == 1)
            format1::migrateRoot(root);
        Report report;
        JsonReader::read(root, report);
        require(!report.candidates.empty(), "it names no models to compare");
        require(report.reference || report.candidates.size() == 1 || report.isImported(), "it names no reference");
        report.tensors.resize(split.items.size());
        parallelRuns(split.items.size(),
                     [&](size_t i) { report.tensors[i] = readRecord(split.items[i], i, root, *version); });
        checkWhole(report);
        if (*version == 1)
            format1::migrateWhole(report);
        return report;
    } catch (const Error& error) {
        throw Error(path.string(), concat("the report is damaged: ", error.what()));
    }
}

} // namespace ql
