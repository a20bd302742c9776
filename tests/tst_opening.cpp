// Finding a model's files, and what bad input costs.

#include "tests/support/helpers.h"

using namespace ql;
using namespace ql::test;
using namespace std::string_literals;

namespace {

constexpr auto kFirst = "model-00001-of-00002.safetensors";
constexpr auto kSecond = "model-00002-of-00002.safetensors";
constexpr auto kIndex = "model.safetensors.index.json";
constexpr auto kPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n";

fs::path makeSharded(const fs::path& folder) {
    ModelFile().addZeros("a", {4}).save(folder, kFirst);
    ModelFile().addZeros("b", {4}).addZeros("c", {4}).save(folder, kSecond);
    writeFile(folder / kIndex,
              concat(R"({"weight_map":{"a":")", kFirst, R"(","b":")", kSecond, R"(","c":")", kSecond, "\"}}"));
    return folder;
}

/// The parts of a 4-bit layer of 64 inputs and 32 outputs, but for those in `without`.
ModelFile gptqParts(std::string_view without = {}) {
    ModelFile file;
    file.addZeros("norm", {4});
    if (without != "qweight")
        file.addZeros("l.qweight", {8, 32}, "I32");
    if (without != "qzeros")
        file.addZeros("l.qzeros", {2, 4}, "I32");
    if (without != "scales")
        file.addZeros("l.scales", {2, 32}, "F16", 2);
    return file;
}

void verifyOnlyLayerFails(const Sandbox& box, const ModelFile& candidate, Status status, const char* cause) {
    const Report report = analyse(
        {ModelFile().addZeros("l.weight", {32, 64}).addZeros("norm", {4}).save(box / "r"), candidate.save(box / "c")});
    QCOMPARE(report.tensors.size(), 2U);
    const Entry& entry = recordNamed(report, "l.weight").candidates[0];
    QCOMPARE(entry.status, status);
    QVERIFY(!entry.sums && report.hasFailures());
    QVERIFY_CONTAINS(entry.message(), "model.safetensors: l.");
    QVERIFY_CONTAINS(entry.message(), cause);
    QVERIFY(recordNamed(report, "norm").candidates[0].sums);
}

} // namespace

class TestOpening : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anyPathInsideAModelOpensAllOfIt() {
        const Sandbox box;
        const fs::path folder = makeSharded(box / "my model");
        ModelFile().addZeros("other", {1}).save(folder, "consolidated.safetensors");
        writeFile(folder / "config.json",
                  "\xEF\xBB\xBF{\"time_step_limit\": [0.0, Infinity], \"x\": -Infinity, \"y\": \"NaN\"}\r\n");
        for (const fs::path& path : {folder, folder / "", folder / kSecond, folder / kIndex, folder / "config.json"}) {
            const Model model(path);
            QCOMPARE(model.weights().size(), 3U);
            QCOMPARE(model.checkpoint().label, "my model");
        }
        QCOMPARE(Model(folder / "consolidated.safetensors").weights().size(), 1U);
        fs::remove(folder / kIndex);
        QCOMPARE(Model(folder).weights().size(), 3U);
    }

    void aStaleIndexIsIgnored() {
        const Sandbox box;
        const fs::path folder = makeSharded(box / "m");
        fs::remove(folder / kFirst);
        fs::remove(folder / kSecond);
        ModelFile().addZeros("only", {1}).save(folder);
        QCOMPARE(Model(folder).weights().size(), 1U);
    }

    void theHuggingFaceCacheOpensByFolderAndById() {
        const Sandbox box;
        const fs::path repo = box / "hub/models--org--tiny";
        ModelFile().addZeros("a", {4}).save(repo / "blobs", "1234");
        fs::create_directories(repo / "snapshots/good");
        fs::create_symlink("../../blobs/1234", repo / "snapshots/good/model.safetensors");
        fs::create_directories(repo / "snapshots/newer-but-empty");
        writeFile(repo / "refs/main", "good");
        for (const fs::path& path :
             {fs::path("org/tiny"), repo, repo / "snapshots/good", repo / "snapshots/good/model.safetensors"})
            QCOMPARE(Model(path).checkpoint().label, "tiny");
        QVERIFY_CONTAINS(errorOf([] { Model("org/absent"); }), "no such repo");
    }

    void theModelCardNamesTheBaseModel_data() {
        QTest::addColumn<QString>("card");
        QTest::addColumn<QString>("base");
        QTest::newRow("scalar") << "---\nlicense: mit\nbase_model: org/Name-1.5B\n---\n" << "org/Name-1.5B";
        QTest::newRow("list, CRLF") << "---\r\nbase_model:\r\n- 'org/name'\r\n---\r\n" << "org/name";
        QTest::newRow("empty") << "---\nbase_model:\nlicense: mit\n---\n" << "";
        QTest::newRow("in the text") << "---\na: b\n---\nbase_model: org/name\n" << "";
    }
    void theModelCardNamesTheBaseModel() {
        QFETCH(const QString, card);
        QFETCH(const QString, base);
        const Sandbox box;
        writeFile(makeSharded(box / "m") / "README.md", card.toStdString());
        QCOMPARE(qs(Model(box / "m").checkpoint().config.baseModel), base);
    }

    void whatCannotBeOpenedIsNamed_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* file, const std::string& bytes, const char* cause) {
            QTest::newRow(cause) << file << QByteArray::fromStdString(bytes) << cause;
        };
        row("notes.txt", "", "holds no weights");
        row("unet/model.safetensors", "", "open unet/model.safetensors");
        row("m.gguf", "tjgg and so on", "m.gguf: is an old GGML file");
        row("m.gguf", "GGUF\1\0\0\0"s, "is GGUF version 1");
        row("m.gguf", "GGUF\0\0\0\3"s, "big-endian");
        row("m.gguf", "GGUF\3\0\0\0"s + std::string(16, '\1'), "claims 72340172838076673 tensors");
        row("m.gguf", readFile(fixture("gguf/llama-Q4_K_M.gguf")).substr(0, 900), "m.gguf: the file is cut short");
        const std::string zip = readFile(fixture("torch/zip.bin"));
        const std::string legacyStart = readFile(fixture("torch/legacy.bin")).substr(0, 15) + "N.N.";
        row("m.bin", zip.substr(0, zip.size() / 2), "m.bin: the file is cut short: its zip directory");
        row("m.pt", legacyStart + "cos\nsystem\n)R.].",
            "m.pt: holds no state dict of tensors: its pickle names os.system, which was not run");
        row("m.pt", legacyStart + "}q\1K\1h\1s.].", "holds no state dict of tensors");
        row("m.pt", legacyStart + "h\7.", "recalls a value that it never stored");
        row("m.pt", legacyStart + "X\xff\xff\xff\x7f", "claims 2147483647 bytes");
        row("m.pt", legacyStart + "R.", "the stack is empty");
        row("model.safetensors", kPointer, "model.safetensors: is a Git LFS pointer");
        row("model.safetensors", "", "model.safetensors: the file is empty");
        row("model.safetensors", "<!DOCTYPE html><html>", "is a web page");
        row("model.safetensors", "something else entirely", "unknown format");
        row("model.safetensors", safetensorsStart(R"({"a":{"dtype":"F32"}})").substr(0, 20), "the file is cut short");
        row("model.safetensors", std::string(7, '\x7F') + "\0{}"s, "past the limit");
        row("model.safetensors", safetensorsStart("{\"a\":}"), "is not valid JSON");
        row("model.safetensors", safetensorsStart("{\"a\":" + std::string(100000, '[')), "nested deeper");
        row("model.safetensors", safetensorsStart("{}"), "holds no tensors");
        row(kIndex, R"({"weight_map":{"a":"../elsewhere.safetensors"}})", "is not a file inside the model's folder");
        row(kIndex, R"({"weight_map":{"a":"gone.safetensors"}})", "gone.safetensors: the file is missing");
    }
    void whatCannotBeOpenedIsNamed() {
        QFETCH(const QString, file);
        QFETCH(const QByteArray, bytes);
        QFETCH(const QString, cause);
        const Sandbox box;
        writeFile(box / "m" / file.toStdString(), bytes.toStdString());
        QVERIFY_CONTAINS(errorOf([&] { Model(box / "m"); }), cause);
    }

    void ambiguousFoldersAndBrokenConfigsAreRefused() {
        const Sandbox box;
        ModelFile().addZeros("a", {1}).save(box / "m", "one.safetensors");
        ModelFile().addZeros("a", {1}).save(box / "m", "two.safetensors");
        QVERIFY_CONTAINS(errorOf([&] { Model(box / "m"); }), "holds several models");
        writeFile(box / "m/config.json", "{\"bits\": 4,\n}");
        QVERIFY_CONTAINS(errorOf([&] { Model(box / "m/one.safetensors"); }),
                         "config.json: is not valid JSON: parse error at line 2");
    }

    void aBadShardCostsOnlyItsTensors() {
        const Sandbox box;
        const fs::path good = makeSharded(box / "good");
        const auto verify = [&](const std::function<void(const fs::path&)>& damage, const char* cause, Status ofB) {
            damage(makeSharded(box / "bad") / kSecond);
            for (const Report& report : {analyse({good, box / "bad"}), analyse({box / "bad", good})}) {
                QVERIFY(recordNamed(report, "a").candidates[0].sums);
                QCOMPARE(recordNamed(report, "b").candidates[0].status, ofB);
                QCOMPARE(recordNamed(report, "c").candidates[0].status, Status::Unreadable);
                QVERIFY_CONTAINS(recordNamed(report, "c").candidates[0].message(), concat(kSecond, ": c: ", cause));
            }
        };
        verify([](const fs::path& shard) { fs::remove(shard); }, "the file is missing", Status::Unreadable);
        verify([](const fs::path& shard) { writeFile(shard, kPointer); }, "is a Git LFS pointer", Status::Unreadable);
        verify([](const fs::path& shard) { fs::resize_file(shard, fs::file_size(shard) - 1); }, "the file is cut short",
               Status::Ok);

        fs::remove(box / "bad" / kSecond);
        fs::remove(box / "bad" / kIndex);
        QVERIFY(analyse({good, box / "bad"}).hasFailures());
    }

    void unknownGlobalsAreNamedAndTheTensorsKept() {
        QVERIFY_CONTAINS(Model(fixture("torch/nested.ckpt")).notes().at(0),
                         "nested.ckpt: its pickle names argparse.Namespace");
        QVERIFY(Model(fixture("torch/zip.bin")).notes().empty());
    }

    void aCutLegacyCheckpointKeepsWhatItHas() {
        const Sandbox box;
        const std::string whole = readFile(fixture("torch/legacy.bin"));
        writeFile(box / "m.bin", whole.substr(0, whole.size() - 200));
        const Model model(box / "m.bin");
        const auto damaged = std::ranges::count_if(
            model.weights(), [](const Weight& weight) { return static_cast<bool>(weight.problem); });
        QVERIFY(damaged > 0 && damaged < 24);
    }

    void aFileThatChangesAfterOpeningIsAnError() {
        const Sandbox box;
        Run analysis(requestFor({makeSharded(box / "r"), makeSharded(box / "c")}));
        fs::resize_file(box / "c" / kSecond, fs::file_size(box / "c" / kSecond) - 4);
        QVERIFY(analysis.execute() == Ending::Finished);
        const Report report = analysis.snapshot();
        QVERIFY(recordNamed(report, "a").candidates[0].sums);
        QVERIFY_CONTAINS(recordNamed(report, "b").candidates[0].message(), "b: the file changed");
        QVERIFY_CONTAINS(recordNamed(report, "c").candidates[0].message(), "c: the file became shorter");
    }

    void aBadHeaderEntryCostsOneTensor_data() {
        QTest::addColumn<QString>("entry");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* entry, const char* cause) { QTest::newRow(entry) << entry << cause; };
        row("7", "no shape");
        row(R"({"dtype":"F32","shape":[-1],"data_offsets":[4,8]})", "negative");
        row(R"({"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[4,4]})", "past the limit");
        row(R"({"dtype":"F32","shape":[1],"data_offsets":[8,4]})", "data_offsets");
        row(R"({"dtype":"F32","shape":[2],"data_offsets":[4,8]})", "takes 8 bytes");
        row(R"({"dtype":"F32","shape":[1],"data_offsets":[10,14]})", "overlap");
        row(R"({"dtype":"C64","shape":[1],"data_offsets":[4,12]})", "dtype C64 is not supported");
    }
    void aBadHeaderEntryCostsOneTensor() {
        QFETCH(const QString, entry);
        QFETCH(const QString, cause);
        const Sandbox box;
        writeFile(box / "c/model.safetensors",
                  safetensorsStart(concat(R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},)",
                                          R"("z":{"dtype":"F32","shape":[1],"data_offsets":[12,16]},"bad":)",
                                          entry.toStdString(), "}")) +
                      std::string(16, '\0'));
        const Report report = analyse({ModelFile().addZeros("a", {1}).save(box / "r"), box / "c"});
        QVERIFY(recordNamed(report, "a").candidates[0].sums);
        QVERIFY(isFailure(recordNamed(report, "bad").candidates[0].status));
        QVERIFY_CONTAINS(recordNamed(report, "bad").candidates[0].message(), cause);
    }

    void aDamagedLayerIsOneRow() {
        const Sandbox box;
        verifyOnlyLayerFails(box, gptqParts("scales"), Status::Unreadable, "its scales tensor is missing");
        verifyOnlyLayerFails(box, gptqParts("qweight"), Status::Unreadable, "its qweight tensor is missing");
        verifyOnlyLayerFails(box, gptqParts("qzeros").addZeros("l.qzeros", {3, 4}, "I32"), Status::Unreadable,
                             "do not fit together");
        verifyOnlyLayerFails(box, gptqParts().addBytes("l.g_idx", "I32", {64}, std::string(256, '\x01')),
                             Status::Unreadable, "input 0 is in group 16843009");
        verifyOnlyLayerFails(box, gptqParts().addZeros("l.weight", {32, 64}), Status::Unreadable, "stored twice");
        verifyOnlyLayerFails(box, ModelFile().addZeros("norm", {4}).addZeros("l.weight", {64, 32}),
                             Status::ShapeMismatch, "its shape is 64x32, but the reference's is 32x64");
    }
};

QTEST_GUILESS_MAIN(TestOpening)
#include "tst_opening.moc"
