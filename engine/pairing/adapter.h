#pragma once

#include "engine/pairing/pairing.h"

namespace ql {

/// Opens PEFT's files in a folder that also holds a model. Throws Error if `path` is no adapter.
ModelPtr openAdapter(const std::filesystem::path& path);

/// Gives each job the adapter's change of its tensor. Returns what to tell the user; empty if every module fits.
std::string attachAdapter(const Model& adapter, const Model& reference, std::vector<Job>& jobs);

} // namespace ql
