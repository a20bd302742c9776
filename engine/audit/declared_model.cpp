#include "engine/audit/declared_model.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {

DeclaredModel::DeclaredModel(ModelPtr opened) : model(std::move(opened)) {
    if (model->isAdapter() || model->checkpoint().config.modelType.empty())
        return;
    try {
        settings.emplace(model->checkpoint());
        hyperparameters.emplace(*settings);
    } catch (const Error& error) {
        problem = error.problem();
    }
}

Statement DeclaredModel::statementOf(std::string_view key) const {
    return statementOf(key, settingText(settings.value().value(key)));
}

Statement DeclaredModel::statementOf(std::string_view key, std::string value) const {
    const ModelSettings& own = settings.value();
    return {.file = own.file(), .key = own.spellingOf(key), .value = std::move(value), .isDefault = !own.states(key)};
}

std::string settingText(const Json& value) {
    constexpr size_t kLongest = 100;
    constexpr int kDigitsOfFloat32 = 7;
    if (value.is_number_float())
        return shortNumber(value.get<double>(), kDigitsOfFloat32);
    const std::string text = value.is_null() ? "none" : displayText(value);
    return text.size() > kLongest ? printable(text.substr(0, kLongest)) + "…" : text;
}

} // namespace ql
