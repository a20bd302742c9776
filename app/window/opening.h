#pragma once

#include "app/window/lineup.h"
#include "engine/run/folder_contents.h"

#include <QStringList>

#include <stop_token>

namespace ql {

/// What came of opening some paths.
struct Opened {
    /// For each path: a model, the candidates of a report, or nothing.
    std::vector<std::vector<SourcePtr>> sources;
    ImportancePtr importance;
    /// From a report or an export.
    std::optional<SavedPlan> plan;
    bool hasExportedPlan = false;
    /// Of the folders that hold several models.
    std::optional<FolderContents> folder;
    QStringList problems;
};

/// Reads headers and reports, so call it off the GUI thread. Throws Cancelled.
Opened openPaths(const std::vector<std::filesystem::path>& paths, const std::stop_token& stop);

} // namespace ql
