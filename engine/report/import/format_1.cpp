#include "engine/report/import/format_1.h"

#include "engine/core/names.h"
#include "engine/core/text.h"
#include "engine/report/import/imported.h"
#include "engine/report/report_fields.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

namespace ql::format1 {
namespace {

template <Named Enum>
std::string_view nameOf(Enum value) {
    return namesOf(value).at(static_cast<size_t>(value));
}

bool isSet(const Json& object, std::string_view key) {
    return member(object, key) == true;
}

std::string textIn(const Json& object, std::string_view key) {
    return textOf(member(object, key)).value_or("");
}

Problem::Kind kindOfUnreadable(std::string_view cause) {
    using enum Problem::Kind;
    constexpr auto kPhrases = std::to_array<std::pair<std::string_view, Problem::Kind>>({
        {"after it was opened", ReadFailed},
        {"while it was read", ReadFailed},
        {"not enough memory", ReadFailed},
        {"Permission denied", ReadFailed},
        {"the file is missing", MissingFile},
        {"the file is cut short", CutShort},
    });
    for (const auto& [phrase, kind] : kPhrases) {
        if (contains(cause, phrase))
            return kind;
    }
    return Damaged;
}

/// Takes "file: tensor: cause" apart. Only an entry's message has the tensor, and not every one does.
Problem problemOf(std::string_view message, bool mayNameTensor) {
    constexpr std::string_view kInReference = "in the reference, ";
    const auto takeField = [&](bool isOneWord) {
        const size_t end = message.find(": ");
        if (end == std::string_view::npos || end == 0 || (isOneWord && contains(message.substr(0, end), " ")))
            return std::string();
        return std::string(std::exchange(message, message.substr(end + 2)).substr(0, end));
    };
    Problem problem;
    if (mayNameTensor && message.starts_with(kInReference)) {
        problem.owner = Problem::Owner::Reference;
        message.remove_prefix(kInReference.size());
    }
    problem.file = takeField(false);
    problem.tensor = mayNameTensor ? takeField(true) : "";
    problem.cause = message;
    problem.kind = kindOfUnreadable(message);
    return problem;
}

Problem problemOfEntry(const Json& entry) {
    using enum Problem::Kind;
    Problem problem = problemOf(textIn(entry, "message"), true);
    const std::string status = textIn(entry, "status");
    if (status == statusName(Status::ShapeMismatch))
        problem.kind = ShapeMismatch;
    else if (status == statusName(Status::Unsupported))
        problem.kind = Unsupported;
    else if (status == statusName(Status::Unreadable))
        problem.kind = isSet(entry, "incomplete") ? Incomplete : problem.kind;
    else if (problem.cause.starts_with("NaN or infinity"))
        problem.kind = NonFinite;
    else if (problem.cause.starts_with("loaders disagree"))
        problem.kind = DoubtfulWeights;
    else
        problem.owner = Problem::Owner::ImportanceMatrix;
    return problem;
}

Json jsonOf(const auto& value) {
    Json object;
    visitFields(value, [&]<class T>(std::string_view key, const T& field) {
        if constexpr (Named<T>)
            object[std::string(key)] = nameOf(field);
        else
            object[std::string(key)] = field;
    });
    return object;
}

void migrateStorage(Json& storage) {
    Storage known{.format = textIn(storage, "format")};
    deriveLayout(known);
    storage["layout"] = nameOf(known.layout);
    if (known.ggmlType)
        storage["ggml_type"] = *known.ggmlType;
}

/// Format 1 had one word for what was seen and for its cause. Those that are not listed kept their names as causes.
std::pair<Symptom, Cause> meaningOf(std::string_view word, const Json& entry) {
    static const std::map<std::string_view, std::pair<Symptom, Cause>> renamed{
        {"rows-reordered", {Symptom::ExcessError, Cause::OutputsReordered}},
        {"columns-reordered", {Symptom::ExcessError, Cause::InputsReordered}},
        {"rotated", {Symptom::ExcessError, Cause::Unknown}}, // it was never undone, so it was not shown
        {"wild-weight", {Symptom::WildWeight, Cause::Unknown}},
        {"bare-codes", {Symptom::BareCodes, Cause::Unknown}},
        {"quantized-before", {Symptom::FewLevels, Cause::Unknown}},
        {"nf4-before", {Symptom::Nf4Levels, Cause::Unknown}}};
    if (const auto found = renamed.find(word); found != renamed.end())
        return found->second;
    const Cause cause = valueNamed<Cause>(kCauseNames, word).value_or(Cause::Unknown);
    const bool wasCompared = numberOf(member(member(entry, "diagnosis"), "expected_relative_l2")).value_or(0) > 0;
    if (cause == Cause::Transposed && !wasCompared)
        return {Symptom::AxesSwapped, Cause::Unknown};
    if (cause == Cause::ZeroPoints && !wasCompared)
        return {Symptom::OffCentre, Cause::Unknown};
    return {Symptom::ExcessError, cause};
}

void migrateDiagnosis(Json& entry) {
    Json diagnosis = entry["diagnosis"];
    const auto [symptom, cause] = meaningOf(textIn(diagnosis, "cause"), entry);
    diagnosis["symptom"] = nameOf(symptom);
    diagnosis["cause"] = nameOf(cause);
    diagnosis["excess"] = symptom == Symptom::WildWeight ? 1 : Diagnosis::kBeyondDoubt; // as grave as it was
    const auto sumOf = [&](std::string_view key) { return numberOf(member(member(entry, "sums"), key)).value_or(0); };
    if (const double reference = sumOf("reference_sum_squared"); reference > 0) {
        diagnosis["gain"] = sumOf("dot_product") / reference;
        diagnosis["relative_l2"] = std::sqrt(sumOf("sum_squared_error") / reference);
    }
    entry["diagnoses"] = Json::array({diagnosis});
}

void migrateEntry(Json& entry, bool isToBeCompared) {
    if (!entry.is_object())
        return;
    if (!textIn(entry, "message").empty())
        entry["problems"] = Json::array({jsonOf(problemOfEntry(entry))});
    entry["steps"] = Json::array();
    for (const Step& step : parseSteps(textIn(entry, "transform")))
        entry["steps"].push_back(jsonOf(step));
    if (member(entry, "storage").is_object())
        migrateStorage(entry["storage"]);

    if (member(entry, "diagnosis").is_object())
        migrateDiagnosis(entry);

    if (isSet(entry, "read"))
        entry["basis"] = nameOf(Basis::Weights);
    else if (isSet(entry, "imported"))
        entry["basis"] = nameOf(Basis::Stated);
    else if (isToBeCompared && textIn(entry, "status") == statusName(Status::Ok) && !entry.contains("sums"))
        entry["status"] = statusName(Status::NotComputed);
}

/// From DeclaredScheme::text(). Null for the remark that vLLM loads no quantized head, which does not hold.
Json schemeOfText(const std::string& text) {
    static const QRegularExpression words(
        R"(^(?<bits>\d{1,2})-bit( (?<type>[^,]+))?(, group (?<group>\d{1,9})|(?<channel>, per channel))?(, (?<a>a)?(?<symmetric>symmetric))?$)");
    if (text == "unquantized")
        return Json::object();
    const QRegularExpressionMatch match = words.match(QString::fromStdString(text));
    if (!match.hasMatch())
        return {};
    Json scheme{{"bits", match.captured("bits").toInt()},
                {"data_type", match.hasCaptured("type") ? match.captured("type").toStdString() : "int"}};
    if (match.hasCaptured("group") || match.hasCaptured("channel"))
        scheme["group_size"] = match.hasCaptured("group") ? match.captured("group").toInt() : -1;
    if (match.hasCaptured("symmetric"))
        scheme["sym"] = !match.hasCaptured("a");
    return scheme;
}

/// What the servers make of a layer was a sentence. The only warning was that both refuse auto-round's own packing.
void migrateOverrides(Json& overrides) {
    overrides["refusals"] = Json::array();
    for (const auto& [server, key] : {std::pair{Server::Vllm, "in_vllm"}, {Server::Sglang, "in_sglang"}}) {
        if (!member(overrides, "warnings").empty())
            overrides["refusals"].push_back({{"server", nameOf(server)},
                                             {"setting", nameOf(Refusal::Setting::PackingFormat)},
                                             {"value", "auto_round"}});
        if (!member(overrides, "layers").is_array())
            continue;
        for (Json& layer : overrides["layers"]) {
            if (Json scheme = schemeOfText(textIn(layer, key));
                !scheme.is_null() && (!layer.contains("readings") || layer["readings"].is_array()))
                layer["readings"].push_back({{"server", nameOf(server)}, {"scheme", std::move(scheme)}});
        }
    }
}

void migrateModel(Json& model) {
    if (member(model, "overrides").is_object())
        migrateOverrides(model["overrides"]);
    if (!member(model, "problems").is_array())
        return;
    for (Json& problem : model["problems"])
        problem = jsonOf(problemOf(textOf(problem).value_or(""), false));
}

/// `--only` left no mark but fewer weights than the reference has. Cutting padding also drops some, though few.
bool lacksWeights(const Report& report) {
    constexpr double kMostPadding = 0.1;
    int64_t listed = 0;
    bool wasCut = false;
    for (const RecordPtr& record : report.tensors) {
        listed += record->reference.storage->weights;
        wasCut |= hasStep(record->reference.steps, Step::Kind::PaddingCut);
    }
    const auto whole = static_cast<double>(report.reference.value().weights);
    return static_cast<double>(listed) < whole * (wasCut ? 1 - kMostPadding : 1);
}

} // namespace

void migrateWhole(Report& report) {
    const bool isMeasuredComparison = report.reference && !report.isImported();
    report.lacksRows = report.part ? report.part->count > 1 : isMeasuredComparison && lacksWeights(report);
    report.lacksSurveys = isMeasuredComparison;
    for (const CandidateId candidate : report.candidateIds()) {
        report.candidates[candidate].isFromResults = std::ranges::any_of(report.tensors, [&](const RecordPtr& record) {
            return record->candidates[candidate].basis == Basis::Stated;
        });
    }
}

void migrateRoot(Json& root) {
    root.erase("findings"); // they are derived again
    if (root.contains("reference"))
        migrateModel(root["reference"]);
    if (member(root, "candidates").is_array())
        std::ranges::for_each(root["candidates"], migrateModel);
}

void migrateRecord(Json& record, const Json& root) {
    if (!member(record, "candidates").is_array())
        return;
    if (record.contains("reference"))
        migrateEntry(record["reference"], false);
    for (Json& entry : record["candidates"])
        migrateEntry(entry, member(root, "reference").is_object());
}

} // namespace ql::format1
