#pragma once

#include <QString>

namespace ql {

/// `name` is "light" or "dark"; anything else follows the desktop.
void applyTheme(const QString& name);

} // namespace ql
