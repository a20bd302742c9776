#pragma once

#include <QStringList>

class QWidget;

namespace ql::test {

/// Every text in `window` that cannot be read whole: one that is elided or runs past its widget, a column that is out
/// of view, and in plots also texts that lie over each other.
QStringList clippedTextsIn(QWidget& window);

} // namespace ql::test
