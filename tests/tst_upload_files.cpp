// The names of a model's files and tensors, the logs of its making, and `check` as scripts use it.

#include "engine/findings/findings.h"
#include "engine/report/import/import.h"
#include "tests/support/program.h"
#include "tests/support/uploads.h"

using namespace ql;
using namespace ql::test;

namespace {

constexpr std::array kShards{"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"};
constexpr auto kIndex = "model.safetensors.index.json";

/// Puts block 1 into a second shard, with whatever has `repeated` in its name in both. Keeps the single file.
nlohmann::json writeShards(const fs::path& folder, std::string_view repeated = "nothing") {
    nlohmann::json index;
    for (const char* shard : kShards) {
        renameTensors(
            folder,
            [&](const std::string& name) {
                const bool isOwn = name.contains("layers.1.") == (shard == kShards[1]);
                if (isOwn)
                    index["weight_map"][name] = shard;
                return isOwn || name.contains(repeated) ? std::vector{name} : std::vector<std::string>();
            },
            shard);
    }
    writeFile(folder / kIndex, index.dump());
    return index;
}

GgufFile ggufOfType(int bits, int64_t width = 256) {
    const Extent extent{4, width};
    GgufFile file;
    file.addText("general.architecture", "made-up");
    return file.addBlocks("a.weight",
                          roundedPlainly(extent, randomWeights(extent, 1), {.bits = bits, .groupSize = 32}));
}

constexpr auto kLogStart = "main: quantizing 'in.gguf' to 'out.gguf' as Q6_K using 2 threads\n"
                           "[   1/   2]  blk.0.attn_q.weight - [ 1024,  1024,     1,     1], type =    f16, converting "
                           "to q6_K .. size =     2.00 MiB ->     0.82 MiB\n";
constexpr auto kNarrowEntry = "[   2/   2]  blk.0.attn_k.weight - [  576,  1024,     1,     1], type =    f16, ";
constexpr auto kNarrowEnd = "size =     1.12 MiB ->     0.60 MiB\n";

} // namespace

class TestUploadFiles : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

    fs::path inBox(const fs::path& name) { return *m_box / name; }
    fs::path model() { return patchedFolder("llama-3", inBox("c")); }
    Report logged(const std::string& text) {
        writeFile(inBox("run.log"), text);
        return withFindings(importFile(inBox("run.log")));
    }

private Q_SLOTS:
    void init() { m_box = std::make_unique<Sandbox>(); }

    void anIndexMustLeadToTheShards() {
        const fs::path folder = model();
        nlohmann::json index = writeShards(folder);
        fs::remove(folder / "model.safetensors");
        QCOMPARE(faultsOf(check({folder})), QString());
        index["weight_map"]["model.layers.0.extra.weight"] = kShards[0];
        writeFile(folder / kIndex, index.dump());
        VERIFY_FAULTS(check({folder}), "error stale-index", "different exports");
        for (nlohmann::json& file : index["weight_map"])
            file = "model-00001-of-00005.safetensors";
        writeFile(folder / kIndex, index.dump());
        VERIFY_FAULTS(check({folder}), "error stale-index", "does not have: model-00001-of-00005");
        fs::remove(folder / kIndex);
        VERIFY_FAULTS(check({folder}), "error stale-index", "have no index");
    }

    void aSingleFileWinsOverWhatLiesBesideIt() {
        const fs::path folder = model();
        writeShards(folder);
        VERIFY_FAULTS(check({folder}), "warning stored-twice", "Beside model.safetensors, which was checked");
        for (const char* shard : kShards)
            fs::remove(folder / shard);
        VERIFY_FAULTS(check({folder}), "warning stale-index", "The weights are in model.safetensors");
        fs::rename(folder / kIndex, folder / "adapter_config.json");
        VERIFY_FAULTS(check({folder}), "warning leftover-file", "adapter_config.json lies beside");
    }

    void aTensorInTwoShardsIsNoFaultOfTheDownload() {
        writeShards(model(), "model.norm");
        fs::remove(inBox("c/model.safetensors"));
        const Report report = check({inBox("c")});
        VERIFY_FAULTS(report, "error stored-twice", "a second time in model-0000");
        QVERIFY(!report.findings.front().advice.contains("Download"));
    }

    void aPrefixMustBeOneThatLoadersKnow() {
        const auto withPrefixes = [&](const std::vector<std::string>& prefixes) {
            renameTensors(model(), [&](const std::string& name) {
                std::vector<std::string> names;
                for (const std::string& prefix : name.starts_with("model.") ? prefixes : std::vector<std::string>{""})
                    names.push_back(prefix + name);
                return names;
            });
            return check({folderOf("llama-3"), inBox("c")});
        };
        VERIFY_FAULTS(withPrefixes({"model."}), "error wrong-prefix", "the prefix model.model. in");
        VERIFY_FAULTS(withPrefixes({"_orig_mod."}), "error wrong-prefix", "_orig_mod.model.");
        VERIFY_FAULTS(withPrefixes({"", "model."}), "error stored-twice", "repeat those under model.");
    }

    void splitKeysMustFitTheFiles() {
        const auto withKeys = [&](uint32_t parts, uint32_t tensors) {
            return check({ggufOfType(8)
                              .addNumber("split.count", parts)
                              .addNumber("split.tensors.count", tensors)
                              .save(inBox("c.gguf"))});
        };
        VERIFY_FAULTS(withKeys(3, 1), "error stale-split", "split.count 3, where its files call for 1");
        VERIFY_FAULTS(withKeys(3, 9), "error damaged-file", "under the names that they were written with");
        QCOMPARE(faultsOf(withKeys(0, 1)), QString()); // as llama-gguf-split leaves them after a merge
        QCOMPARE(faultsOf(check({fixture("gguf/split")})), QString());
    }

    void aDimensionOfOneMustSurviveOrBeRecorded() {
        const std::vector<float> values = randomWeights({1, 64}, 1);
        ModelFile().addF32("pad_token", {1, 64}, values).save(inBox("r"));
        GgufFile file;
        file.addText("general.architecture", "lumina2").addF32("pad_token", {64}, values);
        VERIFY_FAULTS(check({inBox("r"), file.save(inBox("c.gguf"))}), "warning dropped-dimension",
                      "the first is 64, and the reference's is 1x64");
        QCOMPARE(faultsOf(check(
                     {inBox("r"), file.addText("comfy.gguf.orig_shape.pad_token", "[1, 64]").save(inBox("c.gguf"))})),
                 QString());
    }

    void aFileMustHoldTheTypeThatItIsCalled_data() {
        QTest::addColumn<int>("bits");
        QTest::addColumn<int>("width");
        QTest::addColumn<int>("fileType");
        QTest::addColumn<QString>("words");
        constexpr int kQ40 = 2;
        constexpr int kQ80 = 7;
        constexpr int kQ4KM = 15;
        constexpr int kQ6K = 18;
        QTest::newRow("m-Q8_0") << 8 << 256 << kQ80 << "";
        QTest::newRow("m.q4_0") << 8 << 256 << kQ80 << "name says Q4_0, but most of its weights are Q8_0";
        QTest::newRow("m-fp16") << 8 << 256 << kQ80 << "name says F16";
        QTest::newRow("m-Q4_K_M") << 4 << 256 << kQ40 << "name says Q4_K";
        QTest::newRow("m") << 8 << 256 << kQ4KM << "general.file_type says Q4_K_M";
        QTest::newRow("m-bf16-Q8_0") << 8 << 256 << kQ80 << "";   // the source's type, and its own
        QTest::newRow("m-Q6_K") << 8 << 96 << kQ6K << "";         // a fallback
        QTest::newRow("m-UD-Q4_K_XL") << 4 << 256 << kQ4KM << ""; // a publisher's own mix of that width
        QTest::newRow("Q4_0x-Q8_0") << 8 << 256 << kQ80 << "";
    }
    void aFileMustHoldTheTypeThatItIsCalled() {
        QFETCH(const int, bits);
        QFETCH(const int, width);
        QFETCH(const int, fileType);
        QFETCH(const QString, words);
        const Report report = check({ggufOfType(bits, width)
                                         .addNumber("general.file_type", fileType)
                                         .save(inBox(concat(QTest::currentDataTag(), ".gguf")))});
        if (words.isEmpty())
            QCOMPARE(faultsOf(report), QString());
        else
            VERIFY_FAULTS(report, "warning misnamed-type", words);
    }

    void aLogTellsThatItsRunFailed() {
        const std::string failure =
            "llama_model_quantize: failed to quantize: tensor 'blk.0.attn_k.weight' has invalid data\n"
            "main: failed to quantize model from '/home/someone/in.gguf'\n";
        VERIFY_FAULTS(logged(kLogStart + failure), "error failed-run",
                      "line 3: the run failed: tensor 'blk.0.attn_k.weight' has invalid data.");
        VERIFY_FAULTS(
            logged(concat(kLogStart, kNarrowEntry, "converting to q8_0 .. ggml.c:1: GGML_ASSERT(n > 0) failed\n")),
            "error failed-run", "GGML_ASSERT(n > 0)");
        VERIFY_FAULTS(logged("main: quantizing 'in.gguf' to 'out.gguf' as Q6_K\n" + failure), "error failed-run",
                      "invalid data");
        VERIFY_FAULTS(logged(concat(kLogStart, "failed to quantize: cannot open /home/someone/out.gguf\n")),
                      "error failed-run", "cannot open out.gguf.");
        QCOMPARE(
            faultsOf(logged(concat(kLogStart, kNarrowEntry, "size = 1.12 MiB\n$ llama-cli\nSegmentation fault\n"))),
            QString());
        // A second try is judged by itself.
        const Report twice = logged(concat(kLogStart, failure, kLogStart));
        QCOMPARE(faultsOf(twice), QString("error failed-run"));
        QCOMPARE(twice.findings.front().candidate, kFirstCandidate);

        const std::string converted =
            "INFO:hf-to-gguf:token_embd.weight, torch.bfloat16 --> F16, shape = {64, 96}\n"
            "Traceback (most recent call last):\n  File \"convert.py\", line 1\nValueError: Can not map tensor 'x'\n";
        VERIFY_FAULTS(logged(converted), "error failed-run", "ValueError: Can not map tensor 'x'");
        QCOMPARE(faultsOf(logged(converted + "INFO:hf-to-gguf:Model successfully exported to out.gguf\n")), QString());
    }

    void otherOutputMayLandInAnEntry() {
        std::string noise;
        for (int line = 0; line < 500; ++line)
            noise +=
                line % 2 == 0 ? "Adding custom rule blk\\.0\\..* -> q8_0\n" : "llama_kv_cache: size =   64.00 MiB\n";
        const Report report = logged(concat(kLogStart, kNarrowEntry, "converting to q8_0 .. ", noise, kNarrowEnd));
        QCOMPARE(faultsOf(report), QString());
        QCOMPARE(recordNamed(report, "blk.0.attn_k.weight").candidates.front().storage->bytes,
                 uint64_t{576} * 1024 / 32 * 34);
    }

    void aTypeThatWasAskedForIsNoFallback() {
        const auto notesWith = [&](std::string_view before, std::string_view within) {
            return listOf(
                logged(concat(kLogStart, before, kNarrowEntry, within, "converting to q8_0 .. ", kNarrowEnd)));
        };
        const QString fallback = "type-fallback blk.0.attn_k";
        QCOMPARE(notesWith("", ""), fallback);
        QCOMPARE(notesWith("", "Using custom type q8_0 for tensor blk.0.attn_k.weight\n"), QString());
        const std::string manual = "llama_tensor_get_type: blk.0.attn_k.weight    - applying manual override: q6_K -> ";
        QCOMPARE(notesWith(manual + "q8_0\n", ""), QString());
        QCOMPARE(notesWith(manual + "q6_K\nwarning: blk.0.attn_k.weight   - ncols    576 not divisible by 256\n", ""),
                 fallback);
    }

    void aPatternChecksEachModelOnce() {
        fs::copy(fixture("gguf/split"), inBox(""), fs::copy_options::recursive);
        fs::copy(fixture("gguf/imatrix.gguf"), inBox("imatrix.gguf"));
        fs::copy(fixture("gguf/llama-Q4_K_M.gguf"), inBox("whole.gguf"));
        fs::copy(fixture("gguf/llama-Q4_K_M.gguf"), inBox("a|b-Q2_K.gguf"));
        writeFile(inBox("cut.gguf"), "GGUF");
        for (const auto& [options, count] : {std::pair{"", 4}, {"--reference whole.gguf", 3}}) {
            const Outcome outcome =
                run(*m_box, QString("check *.gguf --fail-on warning --findings f.json --markdown f.md ") + options);
            QCOMPARE(outcome.status, 2);
            QVERIFY_CONTAINS(outcome.err, "imatrix.gguf is left out");
            QVERIFY(asQString(outcome.out).contains(QRegularExpression(R"(\na\|b-Q2_K +failed +1 warning +Q4_K_M, )")));
            QVERIFY_CONTAINS(outcome.out, "Tested: the values of");
            const nlohmann::json models = nlohmann::json::parse(readFile(inBox("f.json"))).at("models");
            QCOMPARE(std::ssize(models), count);
            QVERIFY(models.at(0).at("findings").at(0).at("code") == "misnamed-type");
            QCOMPARE(
                std::ranges::count_if(models, [](const nlohmann::json& one) { return one.at("verdict") == "passed"; }),
                count - 2);
            QVERIFY_CONTAINS(readFile(inBox("f.md")), "| a\\|b-Q2_K | failed | 1 warning |");
            QVERIFY_CONTAINS(readFile(inBox("f.md")), "| cut.gguf | not-opened |");
        }
        QCOMPARE(run(*m_box, "check whole.gguf cut.gguf --findings cut.gguf").status, 2);
        QCOMPARE(readFile(inBox("cut.gguf")), std::string("GGUF"));
    }

    void aWaivedFindingIsShownAndPasses() {
        patchedFolder("llama-3", inBox("r"));
        patchedFolder("llama-3", inBox("c"), R"({"rope_theta":50})");
        QCOMPARE(run(*m_box, "check c --reference r --waive stale-index").status, 1);
        const Outcome waived =
            run(*m_box,
                "check c --reference r --waive stale-index --waive Changed-Setting --findings f.json --json r.json");
        QCOMPARE(waived.status, 0);
        QVERIFY_CONTAINS(waived.out, "waived error: changed-setting in c");
        QVERIFY_CONTAINS(waived.out, "\n1 waived.\n");
        const nlohmann::json finding =
            nlohmann::json::parse(readFile(inBox("f.json"))).at("models").at(0).at("findings").at(0);
        QVERIFY(finding.at("waived") == true && finding.at("severity") == "error");
        QVERIFY_CONTAINS(run(*m_box, "inspect r.json").out, "waived error");
        QCOMPARE(run(*m_box, "check r.json").status, 1);
        QVERIFY_CONTAINS(run(*m_box, "check c --waive rope").err, "--waive is one of damaged-file, ");
    }
};

QTEST_GUILESS_MAIN(TestUploadFiles)
#include "tst_upload_files.moc"
