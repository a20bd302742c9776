// usage: quantloupe_bench DIR [PATTERN [REFERENCE CANDIDATE...]]
// Times the cases whose names match, on models that it writes into DIR. Given models, "own" is the first two of them,
// and "ladder" all.

#include "app/outputs.h"
#include "tests/bench/models.h"
#include "tests/bench/output_error.h"
#include "tests/bench/task.h"
#include "tests/support/random_formats.h"

#include <QApplication>
#include <QLabel>

#include <iostream>

using namespace ql;
using namespace ql::test;

namespace {

using Locator = std::function<fs::path(const std::string& variant)>;

class Bench {
public:
    Bench(fs::path root, const char* pattern) : m_root(std::move(root)), m_wanted(pattern) {}

    void timeModel(const std::string& name, const Locator& at) {
        const auto pair = [&] { return Paths{at("bf16"), at("w4")}; };
        run(name + "/compare", [&] { return timeTask(comparing(pair())); });
        run(name + "/inspect", [&] { return timeTask({{"inspect", at("bf16")}, {at("bf16")}}); });
        run(name + "/inspect-quantized", [&] { return timeTask({{"inspect", at("w4")}, {at("w4")}}); });
        run(name + "/one-thread",
            [&] { return timeBeside(pair(), {comparing(pair(), {"--threads", "1"}).command, pair()}); });
        run(name + "/avx2", [&] {
            return timeTask(
                {.command = comparing(pair()).command, .inputs = pair(), .environment = {"QUANTLOUPE_SIMD=AVX2"}});
        });
        run(name + "/exact", [&] { return timeTask({comparing(pair(), {"--exact"}).command, pair()}); });
        run(name + "/check",
            [&] { return timeBeside(pair(), {{"check", at("w4"), "--reference", at("bf16")}, pair()}); });
        run(name + "/check-alone",
            [&] { return timeTask({{"check", at("w4")}, {at("w4")}, comparing({at("w4")}).inWindow}); });
        run(name + "/cold", [&] {
            Task task = comparing(pair());
            task.isCold = true;
            return timeTask(task);
        });
        run(name + "/reopen", [&] {
            Task task = comparing(pair());
            task.usesCache = true;
            task.prepare = [inWindow = task.inWindow](WindowDriver&) {
                WindowDriver earlier;
                inWindow(earlier);
            };
            return timeTask(task);
        });
        run(name + "/plan", [&] { return timeTask(planning(at("bf16"))); });
        run(name + "/export", [&] { return timeTask(exporting(pair())); });
        run(name + "/browse", [&] { return timeBrowsing(pair()); });
        run(name + "/views", [&] { return timeViews(pair()); });
        run(name + "/views-25", [&] {
            Paths many(1 + 25, at("w4"));
            many.front() = at("bf16");
            return timeViews(many);
        });
    }

    void timeOwnModels() {
        for (const std::string& name : modelNames()) {
            const Locator at = [&](const std::string& variant) { return modelAt(m_root, name, variant); };
            timeModel(name, at);
            for (const std::string variant : {"w8", "w3-shuffled"})
                run(concat(name, "/compare-", variant), [&] { return timeTask(comparing({at("bf16"), at(variant)})); });
            run(name + "/four", [&] {
                return timeBeside({at("bf16"), at("w4")},
                                  comparing({at("bf16"), at("w4"), at("w8"), at("w3-shuffled"), at("w4")}));
            });
            run(name + "/lora",
                [&] { return timeTask(withExtra({at("bf16"), at("w4")}, "--adapter", at("adapter"))); });
            if (name == "narrow" || name == "medium")
                run(name + "/importance",
                    [&] { return timeTask(withExtra({at("bf16"), at("w4")}, "--imatrix", at("imatrix.gguf"))); });
        }
    }

    void timeOutputError(const Paths& ladder) const {
        run("ladder/output-error", [&] { return timeLadder(ladder); });
        run("ladder/harm", [&] { return timeHarm({ladder.at(0), ladder.at(1)}); });
    }

    void timeLargeShapes() const {
        for (const auto& sizes :
             {std::array{2, 512, 1}, {8, 512, 1}, {80, 512, 1}, {2, 2048, 1}, {8, 2048, 1}, {2, 512, 5}}) {
            run(concat("70b/", sizes[0], "-blocks-", sizes[1], "-tokens-", sizes[2], "-candidates"),
                [&] { return test::timeLargeShapes(sizes[0], sizes[1], sizes[2], "--output-error"); });
        }
        for (const int blocks : {1, 4, 16, 80})
            run(concat("70b/harm-", blocks, "-blocks"),
                [&] { return test::timeLargeShapes(blocks, 1024, 1, "--harm"); });
    }

    /// 134 M weights of random codes each, beside GPTQ int4 or Q4_0.
    void timeFormats() {
        constexpr int kTensors = 8;
        const fs::path folder = m_root / "format";
        const auto timeFormat = [&](const std::string& name, const auto& write, const auto& format, const auto& usual) {
            run("format/" + name, [&] {
                fs::create_directories(folder / "usual");
                std::string result = timeBeside(write(folder / "usual", usual), comparing(write(folder, format)));
                fs::remove_all(folder);
                return result;
            });
        };
        const auto writeFolders = [](const fs::path& into, const std::string& format) {
            return Paths{writeRandomReference(into / "reference", format, kTensors, {4096, 4096}),
                         writeRandomModel(into / "candidate", format, kTensors, {4096, 4096})};
        };
        const auto writeGgufs = [](const fs::path& into, const BlockType& type) {
            return Paths{writeRandomGguf(into / "f16.gguf", nullptr, kTensors),
                         writeRandomGguf(into / "candidate.gguf", &type, kTensors)};
        };
        for (const std::string& format : randomFormatNames())
            timeFormat(format, writeFolders, format, std::string("gptq-int4"));
        for (const BlockType& type : kBlockTypes)
            timeFormat(std::string(type.name), writeGgufs, type,
                       *std::ranges::find(kBlockTypes, std::string_view("Q4_0"), &BlockType::name));
    }

private:
    void run(const std::string& name, const std::function<std::string()>& time) const {
        if (m_wanted.matches(name))
            std::cout << concat(name, ": ", time(), "\n") << std::flush;
    }

    static std::string timeBeside(Paths baseline, Task task) {
        task.baseline = std::move(baseline);
        return timeTask(task);
    }

    static Task withExtra(Paths paths, const char* option, const fs::path& extra) {
        const std::vector<std::string> command = comparing(paths, {option, extra}).command;
        paths.push_back(extra);
        return {command, paths, comparing(paths).inWindow};
    }

    static Task planning(const fs::path& model) {
        return {{"plan", model, "--budget", "8", "--no-cache"},
                {model},
                [](WindowDriver& user) {
                    user.clickTab("Plan");
                    spinUntil([&] { return user.find<QLabel>("planSummary").text().contains("KL divergence"); });
                },
                comparing({model}).inWindow};
    }

    /// From the cache, so that only the exporting is timed.
    static Task exporting(const Paths& pair) {
        return {comparing(pair, {"--json", "r.json", "--markdown", "r.md", "--plots", "plots"}).command, pair,
                [](WindowDriver& user) {
                    bool isSaved = false;
                    const QObject listener;
                    EngineBridge& bridge = user.window.session().bridge();
                    QObject::connect(&bridge, &EngineBridge::noted, &listener, [&] { isSaved = true; });
                    user.window.session().exportFiles({"out.csv", {}, "r.json", "r.md", "plots"});
                    spinUntil([&] { return isSaved; });
                },
                comparing(pair).inWindow, true};
    }

    fs::path m_root;
    Pattern m_wanted;
};

} // namespace

int main(int count, char** words) try {
    const Sandbox settings;
    const QApplication application(count, words);
    if (count < 2 || count == 4)
        throw Error("usage: quantloupe_bench DIR [PATTERN [REFERENCE CANDIDATE...]]");
    setUpApplication();
    Bench bench(fs::absolute(words[1]), count > 2 ? words[2] : "");
    if (count > 4) {
        Paths models;
        for (const char* word : std::span(words + 3, words + count))
            models.push_back(fs::absolute(word));
        bench.timeModel("own", [&](const std::string& variant) { return models[variant == "bf16" ? 0 : 1]; });
        bench.timeOutputError(models);
        return 0;
    }
    bench.timeOwnModels();
    bench.timeFormats();
    bench.timeLargeShapes();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
