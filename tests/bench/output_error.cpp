#include "tests/bench/output_error.h"

#include "engine/core/files.h"
#include "tests/bench/task.h"
#include "tests/bench/timing.h"

#include <QElapsedTimer>
#include <QTimer>

namespace ql::test {
namespace {

constexpr int kRounds = 3;

QStringList scoringCommand(const Paths& models, int64_t tokens, const char* option = "--output-error") {
    QStringList words{"-f",      "%M",   "-o",         "memory",   PROGRAM,
                      "compare", option, "--no-cache", "--tokens", QString::number(tokens)};
    for (const fs::path& model : models)
        words << asQString(model);
    return words;
}

std::string peakMemory() {
    return humanBytes(1024 * qs(readFile("memory")).trimmed().section(u'\n', -1).toULongLong());
}

std::string secondsText(double milliseconds) {
    return fixedNumber(milliseconds / 1000, 1) + " s";
}

/// Operations per millisecond of one large product on each core.
double peakRate() {
    constexpr ProductShape kShape{2048, 4096, 4096};
    const auto threads = static_cast<size_t>(availableThreads());
    const std::vector<float> factor(kShape.cols * kShape.depth, 1.0F);
    std::vector<std::vector<float>> results(threads, std::vector<float>(kShape.rows * kShape.cols));
    double fastest = HUGE_VAL;
    for (int round = 0; round < kRounds; ++round) {
        fastest = std::min(fastest, millisecondsOf([&] {
                               parallelFor(threads, [&](size_t thread) {
                                   multiply({factor.data(), kShape.depth}, {factor.data(), kShape.cols}, kShape,
                                            {results[thread].data(), kShape.cols});
                               });
                           }));
    }
    return 2.0 * static_cast<double>(threads * kShape.rows * kShape.cols * kShape.depth) / fastest;
}

/// The operations of the products alone: what twice the tokens would add, so that decoding does not count.
double productFlops(const Paths& models) {
    const ComparisonPtr comparison = pairPaths(models);
    const auto flopsFor = [&](int64_t tokens) {
        return Scoring(*comparison, {.size = {.tokens = tokens}, .usesCache = false}).progress().totalFlops;
    };
    return flopsFor(2 * ScoringText::kUsualTokens) - flopsFor(ScoringText::kUsualTokens);
}

void runPerplexity(const QString& program, const Paths& models) {
    const QStringList shared{"-f",
                             "text",
                             "-c",
                             "512",
                             "--chunks",
                             "4",
                             "-t",
                             QString::number(availableThreads()),
                             "--kl-divergence-base",
                             "logits"};
    runToEnd(program, shared + QStringList{"-m", asQString(models.front())});
    for (const fs::path& model : std::span(models).subspan(1))
        runToEnd(program, shared + QStringList{"-m", asQString(model), "--kl-divergence"});
}

/// The time of `work` beside its estimate, and the longest that the window did not answer meanwhile.
std::string timeAndStalls(double estimatedSeconds, const std::function<void()>& work) {
    qint64 longestStall = 0;
    QElapsedTimer sinceTick;
    QTimer ticks;
    QObject::connect(&ticks, &QTimer::timeout, [&] { longestStall = std::max(longestStall, sinceTick.restart()); });
    sinceTick.start();
    ticks.start(5);
    const double taken = millisecondsOf(work);
    return concat(secondsText(taken), ", estimated ", secondsText(1000 * estimatedSeconds), ", longest stall ",
                  longestStall, " ms");
}

/// The window also runs the controls.
std::string timeInWindow(const Paths& models, bool withHarm) {
    using enum ScoringBackend::Phase;
    WindowDriver user;
    ScoringBackend& scoring = user.state().backend().scoring();
    openAndFinish(user, models);
    spinUntil([&] { return scoring.phase() != Waiting; });
    user.clickTab(withHarm ? "Overview" : "Compare");
    return "window with controls " +
           timeAndStalls((withHarm ? scoring.harmProgress() : scoring.progress()).secondsLeft, [&] {
               withHarm ? scoring.startHarm() : scoring.start();
               spinUntil([&] { return scoring.phase() != Running && scoring.harmPhase() != Running; });
           });
}

} // namespace

std::string timeHarm(const Paths& models) {
    const Sandbox box;
    fs::current_path(box / "");
    std::vector<double> plain;
    std::vector<double> withHarm;
    const auto timeWith = [&](const char* option) {
        return millisecondsOf(
            [&] { runToEnd("/usr/bin/time", scoringCommand(models, ScoringText::kUsualTokens, option)); });
    };
    for (int round = 0; round < kRounds; ++round) {
        plain.push_back(timeWith("--output-error"));
        withHarm.push_back(timeWith("--harm"));
    }
    return concat(secondsText(median(withHarm)), ", ", peakMemory(), "; output error alone ",
                  secondsText(median(plain)), " (", fixedNumber(median(withHarm) / median(plain), 2), "x); ",
                  timeInWindow(models, true));
}

std::string timeLadder(const Paths& models) {
    const Sandbox box;
    fs::current_path(box / "");
    writeFile(box / "text", readResource("forward/default.txt"));
    const QString perplexity = qEnvironmentVariable("PERPLEXITY");
    std::vector<double> ours;
    std::vector<double> theirs;
    double peak = 0;
    for (int round = 0; round < kRounds; ++round) {
        ours.push_back(
            millisecondsOf([&] { runToEnd("/usr/bin/time", scoringCommand(models, ScoringText::kUsualTokens)); }));
        peak = std::max(peak, peakRate());
        if (!perplexity.isEmpty())
            theirs.push_back(millisecondsOf([&] { runPerplexity(perplexity, models); }));
    }
    const std::string beside = theirs.empty() ? ""
                                              : concat("llama-perplexity ", secondsText(median(theirs)), " (",
                                                       fixedNumber(median(theirs) / median(ours), 2), "x); ");
    return concat(secondsText(median(ours)), ", ", peakMemory(), "; ", beside,
                  percent(productFlops(models) / median(ours) / peak), " of the peak of ", fixedNumber(peak / 1e6, 0),
                  " GFLOP/s; ", timeInWindow(models, false));
}

std::string timeLargeShapes(int blocks, int tokens, int candidates, const char* option) {
    const Sandbox box;
    fs::current_path(box / "");
    Paths models;
    for (int model = 0; model <= candidates; ++model)
        models.push_back(makeSparseLlama(
            concat("m", model),
            {.blocks = blocks, .width = 8192, .keyWidth = 1024, .mlpWidth = 28672, .vocabulary = 128256}));
    // The weights' own pass is kept to one small tensor.
    const double taken = millisecondsOf(
        [&] { runToEnd("/usr/bin/time", scoringCommand(models, tokens, option) << "--only" << "model.norm"); });
    return concat(secondsText(taken), ", ", peakMemory());
}

} // namespace ql::test
