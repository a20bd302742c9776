#include "engine/report/import/exported_plan.h"

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/text.h"

#include <QRegularExpression>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

std::optional<SavedPlan> ofTensorTypes(const std::string& text) {
    static const QRegularExpression space(R"(\s+)");
    static const QRegularExpression exactName(R"(^\^([\w.\\]+)\$=(\w+)$)");
    SavedPlan plan{.quantizer = "llama.cpp"};
    for (const QString& item : QString::fromStdString(text).split(space, Qt::SkipEmptyParts)) {
        const QRegularExpressionMatch match = exactName.match(item);
        if (!match.hasMatch())
            return std::nullopt;
        plan.layers.push_back(
            {match.captured(1).remove(u'\\').toStdString(), match.captured(2).toUpper().toStdString()});
    }
    return plan;
}

/// "W4G128". Nothing if `bits` is no number.
std::optional<std::string> packedTypeOf(const Json& bits, const Json& group) {
    if (!bits.is_number_integer())
        return std::nullopt;
    const bool hasGroups = bits < 16 && group.is_number_integer() && group > 0;
    return concat("W", bits.dump(), hasGroups ? "G" + group.dump() : "");
}

std::optional<SavedPlan> ofLayerConfig(const Json& entries) {
    SavedPlan plan{.quantizer = "auto-round"};
    for (const auto& [name, entry] : entries.items()) {
        const std::optional<std::string> type = packedTypeOf(member(entry, "bits"), member(entry, "group_size"));
        if (!type)
            return std::nullopt;
        if (entry.contains("sym") && member(entry, "sym") == false)
            plan.quantizer = "auto-round-asym";
        plan.layers.push_back({name, *type});
    }
    return plan;
}

std::optional<SavedPlan> ofRecipe(const Json& modifiers) {
    SavedPlan plan{.quantizer = "llm-compressor"};
    const auto add = [&](const Json& names, const std::string& type) {
        for (const Json& name : names) {
            if (name.is_string())
                plan.layers.push_back({name, type});
        }
    };
    for (const Json& modifier : modifiers) {
        add(member(modifier, "ignore"), "W16");
        for (const Json& group : member(modifier, "config_groups")) {
            const Json& weights = member(group, "weights");
            const std::optional<std::string> type =
                packedTypeOf(member(weights, "num_bits"), member(weights, "group_size"));
            if (!type)
                return std::nullopt;
            add(member(group, "targets"), *type);
        }
    }
    return plan;
}

std::optional<SavedPlan> ofJson(const std::string& text) {
    try {
        const Json json = parseJson(text, {});
        if (!json.is_object())
            return std::nullopt;
        return json.contains("quant_stage") ? ofRecipe(member(member(json, "quant_stage"), "quant_modifiers"))
                                            : ofLayerConfig(json);
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

std::optional<SavedPlan> planOfExport(const std::string& text) {
    const std::optional<SavedPlan> plan = contains(text, "{") ? ofJson(text) : ofTensorTypes(text);
    return plan && !plan->layers.empty() ? plan : std::nullopt;
}

} // namespace ql
