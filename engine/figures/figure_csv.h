#pragma once

#include "engine/figures/figure.h"

namespace ql {

/// The numbers behind a figure: a row per cell or point.
std::string figureCsv(const Figure& figure);

} // namespace ql
