// Times whole `quantloupe compare` processes beside merely reading the same files, taking turns, with a warm cache:
//   bench_command_line REFERENCE CANDIDATE... [-- OPTION...]
// If PEER is set, `$PEER REFERENCE CANDIDATE out.csv` takes turns too. It must print the seconds that it took.

#include "tests/bench/timing.h"
#include "tests/support/helpers.h"

#include <QCoreApplication>

#include <iostream>

using namespace ql;
using namespace ql::test;

namespace {

constexpr int kRounds = 7;

/// On every core, in pieces that stay in the cache.
void readEverything(const Comparison& comparison) {
    constexpr uint64_t kShare = uint64_t{32} << 20;
    std::vector<std::pair<const SourceFile*, uint64_t>> shares;
    for (const ModelPtr& model : comparison.models()) {
        for (const auto& file : model->checkpoint().files) {
            for (uint64_t offset = 0; offset < file->stamp.size; offset += kShare)
                shares.emplace_back(file.get(), offset);
        }
    }
    parallelFor(shares.size(), [&](size_t i) {
        const auto [source, start] = shares[i];
        const SystemFile file(source->path, source->name);
        std::vector<std::byte> piece(256 << 10);
        const uint64_t end = std::min(start + kShare, source->stamp.size);
        for (uint64_t offset = start; offset < end; offset += piece.size())
            file.read(offset, std::span(piece).first(std::min<uint64_t>(piece.size(), end - offset)));
    });
}

void run(const QStringList& words) {
    const Sandbox box;
    const QStringList models = words.mid(0, words.indexOf("--"));
    std::vector<fs::path> paths;
    for (const QString& model : models)
        paths.emplace_back(model.toStdString());
    const ComparisonPtr comparison = pairPaths(paths);
    const QStringList command = QStringList{PROGRAM, "compare", "--no-cache", "--csv", asQString(box / "out.csv")} +
                                models + words.mid(models.size() + 1);
    const QStringList peer = QProcess::splitCommand(qEnvironmentVariable("PEER"));
    std::vector<double> ours;
    std::vector<double> reading;
    std::vector<double> peers;
    readEverything(*comparison);
    for (int round = 0; round < kRounds; ++round) {
        ours.push_back(millisecondsOf([&] { runToEnd(command.front(), command.mid(1)); }));
        reading.push_back(millisecondsOf([&] { readEverything(*comparison); }));
        if (!peer.isEmpty())
            peers.push_back(
                1000 *
                runToEnd(peer.front(), peer.mid(1) + models << asQString(box / "peer.csv")).trimmed().toDouble());
    }
    runToEnd("/usr/bin/time", QStringList{"-f", "%M", "-o", asQString(box / "memory")} + command);
    const auto weights = static_cast<double>(describeModel(*comparison->reference()).weights);
    std::cout << concat(fixedNumber(median(ours), 0), " ms, ", fixedNumber(weights / median(ours) / 1e6, 2),
                        " G weights/s, peak ", humanBytes(1024 * std::stoul(readFile(box / "memory"))),
                        "; reading alone ", fixedNumber(median(reading), 0), " ms (",
                        fixedNumber(median(ours) / median(reading), 1), "x)",
                        peers.empty() ? ""
                                      : concat("; peer ", fixedNumber(median(peers), 0), " ms (",
                                               fixedNumber(median(peers) / median(ours), 1), "x)"),
                        "\n");
}

} // namespace

int main(int argc, char** argv) try {
    const QCoreApplication application(argc, argv);
    if (argc < 3)
        throw Error("usage: bench_command_line REFERENCE CANDIDATE... [-- OPTION...]");
    run(QCoreApplication::arguments().mid(1));
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
