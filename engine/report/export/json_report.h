#pragma once

#include "engine/report/report.h"

namespace ql {

/// The whole report. Reading it back gives the same values, bit for bit.
std::string reportJson(const Report& report);

} // namespace ql
