#pragma once

#include "engine/containers/model_config.h"
#include "engine/overrides/overrides.h"

namespace ql {

struct LinearLayer {
    std::string name; ///< of the module: no `.weight`
    bool isPacked = false;
    /// How it is stored, with the format's name for a data type.
    DeclaredScheme stored;
    int64_t weights = 0; ///< 0 if unknown
    uint64_t bytes = 0;
    /// If not, as in a file that is cut short, it may be packed although `isPacked` is false.
    bool isReadable = true;
};

struct Modules {
    std::vector<LinearLayer> linear;
    /// Embeddings, norms and routers.
    std::vector<std::string> others;
};

/// Resolves the config's rules as its own loader does, and reviews them. The result lists the layers in the order
/// given, and says nothing yet of how they are stored.
Overrides resolveOverrides(const ModelConfig& config, const Modules& modules);

/// For a config without its model: the layers are those that it names. Throws Error if it has no rules that are
/// understood.
Overrides resolveAlone(const ModelConfig& config);

} // namespace ql
