#pragma once

#include "engine/containers/locate.h"
#include "engine/report/report.h"

#include <stop_token>

namespace ql {

/// What a folder of several models holds, for the user to choose from.
struct FolderContents {
    struct Item {
        std::filesystem::path path;
        ModelInfo info;
    };
    /// Models whose blocks have the same number and size, as an original and its quantizations do in any format.
    struct Family {
        std::string title;        ///< "llama, 135 M parameters"
        std::vector<Item> models; ///< the originals first
    };

    std::filesystem::path folder;
    std::vector<Family> families; ///< the largest first
    std::vector<std::filesystem::path> importanceMatrices;
    /// Why each of the others does not open.
    std::vector<std::string> problems;
};

/// Reads each model's headers. A link to a model that is listed already is left out. Throws Cancelled.
FolderContents contentsOf(const SeveralModels& several, const std::stop_token& stop = {});

} // namespace ql
