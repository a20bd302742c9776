// Files that are past a limit, or that try to lead out of their folder.

#include "tests/support/program.h"

using namespace ql;
using namespace ql::test;
using namespace std::string_literals;

namespace {

std::string repeated(std::string_view piece, size_t count) {
    std::string text;
    text.reserve(piece.size() * count);
    for (size_t i = 0; i < count; ++i)
        text += piece;
    return text;
}

std::string numbered(std::string_view before, std::string_view after, size_t count) {
    std::string text;
    for (size_t i = 0; i < count; ++i)
        text.append(before).append(std::to_string(i)).append(after);
    return text;
}

template <class... Numbers>
std::string bytesOf(Numbers... numbers) {
    return concat(std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers)...);
}

std::string ggufStart(uint64_t tensors, uint64_t keys) {
    return "GGUF" + bytesOf(3U, tensors, keys);
}

std::string ggufKey() {
    return bytesOf(1UL) + "k";
}

/// What comes before the tensors in torch's older form.
std::string torchStart() {
    return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N.";
}

struct Hostile {
    const char* cause;
    const char* file;
    std::string (*start)();
    uint64_t size = 0; ///< zeros fill it up to this
};

constexpr uint64_t kHuge = 3'000'000'000;

const std::vector<Hostile> kHostile{
    {"past the limit of 100 MB", "model.safetensors", [] { return bytesOf(uint64_t{kHuge / 2}) + "{"; }, kHuge},
    {"nested deeper than the limit", "model.safetensors",
     [] { return safetensorsStart("{\"a\":" + repeated("[", 1'000'000)); }},
    {"more items than the limit", "model.safetensors",
     [] { return safetensorsStart("{" + numbered("\"", "\":0,", 1'000'001) + "\"a\":0}"); }},
    {"more JSON values than the limit", "model.safetensors",
     [] { return safetensorsStart("{\"a\":[" + repeated("[" + repeated("0,", 10'000) + "0],", 1001) + "0]}"); }},
    {"longer than the limit of 1024", "model.safetensors",
     [] { return safetensorsStart("{\"" + repeated("a", 2000) + "\":0}"); }},
    {"tensors and experts than the limit", "model.safetensors",
     [] {
         ModelFile banks;
         for (int block = 0; block < 31; ++block)
             banks.addZeros(concat("blk.", block, ".ffn_up_exps.weight"), {65536, 1, 1}, "U8", 1);
         return safetensorsStart(banks.header());
     },
     10'000'000},
    {"limit of 1000000 tensors", "model.gguf", [] { return ggufStart(100'000'000, 0); }, kHuge},
    {"10000 keys", "model.gguf", [] { return ggufStart(0, 10'001); }, kHuge},
    {"header is larger than the limit", "model.gguf",
     [] { return ggufStart(0, 1) + ggufKey() + bytesOf(8U, kHuge / 2); }, kHuge},
    {"its header is larger", "model.gguf", [] { return ggufStart(0, 1) + ggufKey() + bytesOf(9U, 8U, 300'000'000UL); },
     kHuge},
    {"size or nesting", "model.gguf",
     [] { return ggufStart(0, 1) + ggufKey() + bytesOf(9U) + repeated(bytesOf(9U, 1UL), 100'000); }},
    {"limit of 5000000 steps", "pytorch_model.bin", [] { return torchStart() + repeated("N", 5'000'001); }},
    {"more zip entries than the limit", "pytorch_model.bin",
     [] {
         return "PK\x03\x04" + repeated("\0"s, 47'000'000) + "PK\x06\x06" + repeated("\0"s, 28) +
                bytesOf(1'000'001UL, 0UL, 0UL) + "PK\x06\x07" + bytesOf(0U, 47'000'004UL, 1U) + "PK\x05\x06" +
                repeated("\0"s, 18);
     }},
    {"more files than the limit", "model.safetensors.index.json",
     [] {
         std::string text = "{\"weight_map\":{\"a\":\"a\"";
         for (int i = 0; i < 10'000; ++i)
             text += concat(",\"", i, "\":\"", i, "\"");
         return text + "}}";
     }},
    {"larger than the limit of 100 MB", "config.json", [] { return repeated(" ", 100); }, kHuge},
    {"larger than the limit of 500 MB", "table.csv", [] { return repeated("parameter,snr_db\n", 10); }, kHuge / 2},
    {"larger than the limit of 2 GB", "report.json",
     [] { return "{\"format\":\"quantloupe-report\"" + repeated(" ", 100); }, kHuge},
    {"more lines than the limit", "log.txt", [] { return repeated("\n", 5'000'001); }},
    {"more rows than the limit", "table.csv", [] { return "parameter,snr_db\n" + numbered("w", ",1\n", 2'000'001); }},
    {"more models than the limit of 256", "table.csv",
     [] { return "format_id,parameter,snr_db\n" + numbered("", ",w,1\n", 257); }},
    {"tensors times its models", "table.csv",
     [] { return "format_id,parameter,snr_db\n" + numbered("", ",w,1\n", 256) + numbered("0,", ",1\n", 8000); }},
    {"has more items than", "report.json",
     [] { return "{\"format\":\"quantloupe-report\",\"tensors\":[" + repeated("{},", 2'000'001); }},
    {"add up to more than the limit", "table.csv",
     [] { return "parameter,snr_db,elements\n" + numbered("", ",1,17592186044416\n", 10'000); }},
};

} // namespace

class TestLimits : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFilePastALimitIsRefusedWithin2Gb_data() {
        QTest::addColumn<size_t>("index");
        for (size_t index = 0; index < kHostile.size(); ++index)
            QTest::newRow(kHostile[index].cause) << index;
    }
    void aFilePastALimitIsRefusedWithin2Gb() {
        QFETCH(const size_t, index);
        const Hostile& hostile = kHostile[index];
        const Sandbox box;
        const fs::path path = box / "m" / hostile.file;
        writeFile(path, hostile.start());
        fs::resize_file(path, std::max(hostile.size, fs::file_size(path)));
        if (path.filename() == "config.json")
            ModelFile().addZeros("w", {1}).save(box / "m");
        // AddressSanitizer reserves terabytes of addresses.
        const Outcome outcome =
            run(box, qs(concat("inspect m/", hostile.file)), IS_SANITIZED ? "" : "ulimit -v 2000000;");
        QVERIFY_CONTAINS(outcome.err, hostile.cause);
        QCOMPARE(outcome.status, 2);
    }

    void aSmallFileCannotAskForEndlessWork() {
        const Sandbox box;
        const auto text = [](const std::string& word) {
            return concat("X", bytesOf(static_cast<uint32_t>(word.size())), word);
        };
        const std::string million = "J" + bytesOf(1'000'000);
        writeFile(box / "m.bin", torchStart() + "}" + text("w") + "ctorch._utils\n_rebuild_tensor_v2\n((" +
                                     text("storage") + "ctorch\nFloatStorage\n" + text("0") + "tQK\0("s + million +
                                     million + "t(K\0K\0ttRs.]"s + text("0") + "a." + bytesOf(1UL, 1.0F));
        QVERIFY_CONTAINS(Model(box / "m.bin").weights().at(0).problem->what(),
                         "strides repeat more values than the limit");

        ModelFile()
            .addZeros("a.lora_A.weight", {1, 1 << 18})
            .addZeros("a.lora_B.weight", {1 << 18, 1})
            .save(box / "lora");
        QVERIFY_CONTAINS(Model(box / "lora").weights().at(0).problem->what(), "limit of 2^34");

        writeFile(box / "m/config.json",
                  "{\"quantization_config\":{\"quant_method\":\"auto-round\",\"bits\":4,\"extra_config\":{" +
                      numbered("\"(.|.)*[!?]|x", "\":{\"bits\":8},", 1000) + "\"x\":{}}}}");
        ModelFile().addZeros("model.layers.0.self_attn.q_proj.weight", {2, 2}).save(box / "m");
        QVERIFY_CONTAINS(Model(box / "m").overrides()->rules.at(8).problem, "it was not tried");
    }

    void aShardNameCannotLeadOutOfTheFolder() {
        const Sandbox box;
        ModelFile().addZeros("w", {4}).save(box / "outside/deeper");
        ModelFile().addZeros("w", {4}).save(box / "outside");
        fs::create_directory(box / "m");
        fs::create_directory_symlink(box / "outside/deeper", box / "m/link");
        const auto open = [&](const std::string& shard) {
            writeFile(box / "m/model.safetensors.index.json", concat("{\"weight_map\":{\"w\":\"", shard, "\"}}"));
            return errorOf([&] { const Model model(box / "m"); });
        };
        for (const std::string& shard :
             {"../outside/model.safetensors"s, (box / "outside/model.safetensors").string(), "link/model.safetensors"s,
              "a/../../outside/model.safetensors"s, "a\\u0000b"s, ""s})
            QVERIFY_CONTAINS(open(shard), "is not a file inside the model's folder");
        QVERIFY_CONTAINS(open("link/../model.safetensors"), "m/model.safetensors: the file is missing");
        fs::create_symlink(box / "outside/model.safetensors", box / "m/part.safetensors");
        QCOMPARE(open("./part.safetensors"), "");
    }

    void aManifestCannotReadTheUsersOtherFiles() {
        const Sandbox box;
        const fs::path snapshot = box / "hub/models--a--b/snapshots/1";
        const auto open = [&](const std::string& shard) {
            writeFile(snapshot / "manifest.json",
                      concat("{\"w\":{\"offset\":0,\"dtype\":\"u8\",\"shape\":[6],\"shard\":\"", shard, "\"}}"));
            return errorOf([&] { const Model model("a/b"); });
        };
        writeFile(box / "secret", "secret");
        writeFile(box / "hub/models--a--b/blobs/0123", "weight");
        QVERIFY_CONTAINS(open("../../../../secret"), "is not a file inside the model's folder");
        fs::create_symlink(box / "secret", snapshot / "stolen.bin");
        QVERIFY_CONTAINS(open("stolen.bin"), "is not a file inside the model's folder");
        fs::create_symlink("../../blobs/0123", snapshot / "weights.bin");
        QCOMPARE(open("weights.bin"), "");
    }
};

QTEST_GUILESS_MAIN(TestLimits)
#include "tst_limits.moc"
