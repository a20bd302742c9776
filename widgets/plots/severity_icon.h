#pragma once

#include "engine/report/findings.h"

#include <QIcon>

namespace ql {

/// A full red disc for an error, a red triangle's outline for a warning, and a grey ring for a note.
QIcon severityIcon(Severity severity);

} // namespace ql
