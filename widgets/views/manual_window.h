#pragma once

class QString;
class QWidget;

namespace ql {

/// Opens a page of the manual, which is built into the program, by its path in the source: "docs/guide.md".
void showManual(QWidget* parent, const QString& page);

} // namespace ql
