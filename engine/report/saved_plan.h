#pragma once

#include <string>
#include <vector>

namespace ql {

/// A plan by names, so that it lasts without the model and fits it again in any release.
struct SavedPlan {
    struct Layer {
        std::string name;
        std::string type;
        bool isPinned = false;

        bool operator==(const Layer&) const = default;
    };

    std::string quantizer;
    /// As the user gave it; may be empty.
    std::string budget;
    /// The types that a suggestion may choose; empty for the usual ones.
    std::vector<std::string> allowedTypes;
    std::vector<Layer> layers;

    bool operator==(const SavedPlan&) const = default;
};

} // namespace ql
