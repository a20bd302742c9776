#pragma once

#include "tests/support/window_driver.h"

namespace ql::test {

/// One job, as the command line and the window each do it.
struct Task {
    /// After the program's name. It runs in a scratch folder.
    std::vector<std::string> command;
    /// What it reads.
    Paths inputs;
    /// Returns when the result is there. Empty if the window has no such job.
    std::function<void(WindowDriver&)> inWindow;
    /// Runs before that, and is not timed.
    std::function<void(WindowDriver&)> prepare;
    bool usesCache = false;
    /// The inputs are dropped from the page cache before each run.
    bool isCold = false;
    /// Variables for the command.
    QStringList environment;
    /// A pair whose plain comparison takes turns with the command.
    Paths baseline = {};
};

/// The usual comparison of `paths`, and opening them in the window.
Task comparing(const Paths& paths, const std::vector<std::string>& options = {});

/// Lets the command line, the window and merely reading the inputs take turns, and describes their medians. If PEER is
/// set, `$PEER INPUT... out.csv` takes turns too; it must print the seconds that it took.
std::string timeTask(const Task& task);

/// Unlike QTest's waits, this does not sleep between looks.
void spinUntil(const std::function<bool()>& isDone);
void openAndFinish(WindowDriver& user, const Paths& paths);

/// Selecting, zooming and cancelling while the engine runs.
std::string timeBrowsing(const Paths& pair);
/// The longest stalls of the GUI thread from opening `models` to closing them, with every tab but Plan.
std::string timeViews(const Paths& models);

} // namespace ql::test
