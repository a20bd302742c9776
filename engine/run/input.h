#pragma once

#include "engine/containers/locate.h"
#include "engine/pairing/importance.h"
#include "engine/report/joined.h"

#include <variant>

namespace ql {

/// The candidates of a saved report, or of another program's file.
using Results = std::vector<StoredCandidate>;

/// What a path holds. A folder of several models is left for the caller to choose from.
using Input = std::variant<ModelPtr, Results, ImportancePtr, SavedPlan, SeveralModels>;

/// Reads headers, or the whole of a file of results. Throws Error.
Input openInput(const std::filesystem::path& path);

/// The plan that it is, or that was saved with its results; null if there is none.
const SavedPlan* planIn(const Input& input);

} // namespace ql
