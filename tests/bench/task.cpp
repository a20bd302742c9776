#include "tests/bench/task.h"

#include "tests/bench/timing.h"

#include <QCoreApplication>

#include <fcntl.h>
#include <unistd.h>

#include <numeric>

namespace ql::test {
namespace {

/// The rounds of a slow task end after this long.
constexpr double kEnoughMilliseconds = 20'000;
constexpr size_t kRounds = 7;

Paths filesOf(const Paths& inputs) {
    Paths files;
    for (const fs::path& input : inputs) {
        if (fs::is_directory(input))
            std::ranges::copy_if(fs::directory_iterator(input), std::back_inserter(files),
                                 [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
        else
            files.push_back(input);
    }
    return files;
}

/// In pieces that stay in the cache: on every core, or from a cold disk as one stream.
void readEverything(const Paths& files, bool isCold) {
    const uint64_t share = isCold ? UINT64_MAX / 2 : uint64_t{32} << 20;
    std::vector<std::pair<const fs::path*, uint64_t>> shares;
    for (const fs::path& file : files) {
        for (uint64_t offset = 0; offset < fs::file_size(file); offset += share)
            shares.emplace_back(&file, offset);
    }
    withThreads(isCold ? 1 : availableThreads(), [&] {
        parallelFor(shares.size(), [&](size_t i) {
            const SystemFile file(*shares[i].first, {});
            std::vector<std::byte> piece(256 << 10);
            const uint64_t end = std::min(shares[i].second + share, file.stamp().size);
            for (uint64_t offset = shares[i].second; offset < end; offset += piece.size())
                file.read(offset, std::span(piece).first(std::min<uint64_t>(piece.size(), end - offset)));
        });
    });
}

void dropFromPageCache(const Paths& files) {
    for (const fs::path& file : files) {
        const int descriptor = ::open(file.c_str(), O_RDONLY);
        ::fdatasync(descriptor);
        ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        ::close(descriptor);
    }
}

} // namespace

void spinUntil(const std::function<bool()>& isDone) {
    while (!isDone())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

void openAndFinish(WindowDriver& user, const Paths& paths) {
    user.window.session().open(paths);
    spinUntil([&] { return !user.state().isEmpty() && !user.window.session().bridge().isRunning(); });
    QCoreApplication::processEvents();
}

Task comparing(const Paths& paths, const std::vector<std::string>& options) {
    Task task{{"compare", "--csv", "out.csv"}, paths, [paths](WindowDriver& user) { openAndFinish(user, paths); }};
    task.command.insert(task.command.end(), paths.begin(), paths.end());
    task.command.insert(task.command.end(), options.begin(), options.end());
    return task;
}

std::string timeTask(const Task& task) {
    const Sandbox box;
    fs::current_path(box / "");
    const Paths files = filesOf(task.inputs);
    QStringList command = QStringList{"-f", "%M", "-o", "memory", "env"} + task.environment << PROGRAM;
    std::ranges::transform(task.command, std::back_inserter(command), qs);
    QStringList baseline;
    std::ranges::transform(comparing(task.baseline, {"--no-cache"}).command, std::back_inserter(baseline), qs);
    QStringList peer = QProcess::splitCommand(qEnvironmentVariable("PEER"));
    std::map<std::string, std::vector<double>> times;
    const auto time = [&](const char* what, const std::function<void()>& action) {
        if (task.isCold)
            dropFromPageCache(files);
        times[what].push_back(millisecondsOf(action));
    };
    if (task.usesCache)
        runToEnd("/usr/bin/time", command);
    else if (task.command.front() != "inspect")
        command << "--no-cache";
    readEverything(files, false);
    const auto spent = [&] { return std::reduce(times["ours"].begin(), times["ours"].end()); };
    while (times["ours"].size() < kRounds && spent() < kEnoughMilliseconds) {
        time("ours", [&] { runToEnd("/usr/bin/time", command); });
        time("reading", [&] { readEverything(files, task.isCold); });
        if (!task.baseline.empty())
            time("baseline",
                 [&] { runToEnd("/usr/bin/time", QStringList{"-o", "/dev/null", "env", PROGRAM} + baseline); });
        if (!peer.isEmpty())
            times["peer"].push_back(1000 * runToEnd(peer.front(), peer.mid(1)
                                                                      << asQString(task.inputs.at(0))
                                                                      << asQString(task.inputs.at(1)) << "peer.csv")
                                               .trimmed()
                                               .toDouble());
        if (!task.inWindow)
            continue;
        if (!task.usesCache)
            fs::remove_all(box / "cache");
        WindowDriver user;
        if (task.prepare)
            task.prepare(user);
        time("window", [&] { task.inWindow(user); });
    }
    const double ours = median(times["ours"]);
    const auto besides = [&](const char* what, double ratio) {
        return concat("; ", what, " ", fixedNumber(median(times[what]), 0), " ms (", fixedNumber(ratio, 2), "x)");
    };
    const QString memory = qs(readFile("memory")).trimmed().section(u'\n', -1);
    return concat(fixedNumber(ours, 0), " ms, ", humanBytes(1024 * memory.toULongLong()),
                  besides("reading", ours / median(times["reading"])),
                  task.baseline.empty() ? "" : besides("baseline", ours / median(times["baseline"])),
                  task.inWindow ? besides("window", median(times["window"]) / ours) : "",
                  peer.isEmpty() ? "" : besides("peer", median(times["peer"]) / ours));
}

} // namespace ql::test
