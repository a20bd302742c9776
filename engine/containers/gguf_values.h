#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/containers/string_list.h"
#include "engine/core/json.h"

#include <map>
#include <variant>

namespace ql {

/// The items of an array, if they are of a type that vocabularies use.
using GgufList = std::variant<std::monostate, StringList, std::vector<int32_t>, std::vector<float>>;
using GgufLists = std::map<std::string, GgufList, std::less<>>;

/// Reads the arrays whose keys start with `prefix`, which opening a model only counts. Throws Error.
GgufLists readGgufLists(const SourceFile& file, std::string_view prefix);

} // namespace ql
