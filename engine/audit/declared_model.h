#pragma once

#include "engine/forward/network.h"
#include "engine/report/audit.h"

namespace ql {

/// What a model's config.json or GGUF keys say that it is, as far as they can be read.
struct DeclaredModel {
    explicit DeclaredModel(ModelPtr opened);

    /// The value that the model's loader takes for one of the settings.
    [[nodiscard]] Statement statementOf(std::string_view key) const;
    /// The same with another text for the value.
    [[nodiscard]] Statement statementOf(std::string_view key, std::string value) const;

    ModelPtr model;
    /// Absent for an adapter, and for a model that names no architecture.
    std::optional<ModelSettings> settings;
    std::optional<Hyperparameters> hyperparameters;
    /// Why a model that names an architecture has no hyperparameters.
    std::optional<Problem> problem;
};

/// A setting's value for people to read, and never long.
std::string settingText(const Json& value);

} // namespace ql
