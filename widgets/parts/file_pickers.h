#pragma once

#include <QStringList>

#include <filesystem>
#include <functional>

class QDropEvent;
class QWidget;

// File dialogs that do not block, and that start where the last one of their kind ended.
namespace ql {

using Paths = std::vector<std::filesystem::path>;
using PathHandler = std::function<void(const std::filesystem::path&)>;

/// A file or a folder.
void pickModel(QWidget* parent, const QString& title, PathHandler chosen);
void pickText(QWidget* parent, const QString& title, PathHandler chosen);
void pickOutputFolder(QWidget* parent, const QString& title, PathHandler chosen);
/// The suffix of `suggestedName` is the file's type.
void pickOutputFile(QWidget* parent, const QString& title, const QString& suggestedName, PathHandler chosen);

/// The local files and folders that are being dragged.
Paths droppedPaths(const QDropEvent& event);

} // namespace ql
