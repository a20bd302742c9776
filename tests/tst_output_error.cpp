// Output error as its user meets it: the outputs, the cache, the findings and bad input.

#include "engine/report/export/json_report.h"
#include "engine/report/import/json_report.h"
#include "engine/report/output_tables.h"
#include "tests/support/edited.h"
#include "tests/support/program.h"

#include <random>
#include <thread>

using namespace ql;
using namespace ql::test;

namespace {

constexpr std::string_view kBf16Nan = "\xC0\x7F";

void editJson(const fs::path& path, const nlohmann::json& patch) {
    nlohmann::json json = nlohmann::json::parse(readFile(path));
    json.merge_patch(patch);
    writeFile(path, json.dump());
}

void editWeights(const fs::path& folder, const std::function<void(Edited&)>& edit) {
    Edited file(folder / "model.safetensors");
    edit(file);
    file.save(folder / "model.safetensors");
}

/// A fixture of the forward pass, with a second copy of its rounded model to spoil.
class CaseBox : public Sandbox {
public:
    explicit CaseBox(const std::string& name) {
        fs::copy(fixture("forward") / name, *this / "", fs::copy_options::recursive);
        fs::copy(*this / "rounded", *this / "spoilt");
    }

    /// Of `spoilt`. It must cost the sound candidate beside it nothing.
    [[nodiscard]] OutputError spoiltOutput() const {
        const std::vector<OutputError> outputs =
            outputErrorsOf({*this / "original", *this / "spoilt", *this / "rounded"}, onTokenIds(*this / "ids.txt"));
        if (!outputs.at(1).divergence)
            throw std::logic_error("the sound candidate was not measured");
        return outputs.at(0);
    }
    [[nodiscard]] std::string refusal() const { return spoiltOutput().problem.value_or(Problem()).text(); }
};

Report reportAt(const fs::path& path) {
    return readReport(readFile(path), path);
}

Report reportWith(const std::vector<std::vector<double>>& stretches) {
    Report report{.reference = ModelInfo()};
    for (const std::vector<double>& own : stretches) {
        const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size());
        const OutputError output{.divergence = Divergence{.mean = mean, .referencePerplexity = 9, .stretches = own}};
        report.candidates.push_back({.label = concat("m", report.candidates.size()), .output = output});
    }
    return report;
}

OutputVerdict verdictOn(const Report& report) {
    return outputVerdict(report, report.candidateIds().toVector()).value();
}

} // namespace

class TestOutputError : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void resultsGoIntoEveryOutput() {
        const DemoBox box;
        const Outcome outcome = run(box, "compare original mixed w4 --output-error --summary-csv s.csv --json r.json "
                                         "--markdown card.md --plots plots --plot-format svg");
        QCOMPARE(outcome.status, 0);
        const auto expected = nlohmann::json::parse(readFile(fixture("forward/demo.json")));
        const bool isW4Closer = expected.at("w4").at("kl_divergence") < expected.at("mixed").at("kl_divergence");
        const std::string answer =
            isW4Closer ? "w4 is closer to the original than mixed is." : "mixed is closer to the original than w4 is.";
        QVERIFY_CONTAINS(outcome.out, answer);
        QVERIFY_CONTAINS(outcome.out, "2048 tokens of scoring-text.txt, in 16 contexts");
        for (const CsvRow& row : parseCsv(readFile(box / "s.csv"))) {
            QCOMPARE(row.at("kl_divergence").empty(), row.at("kind") != "all");
            for (const char* column : {"kl_divergence", "kl_median", "kl_p99", "top1_agreement", "perplexity",
                                       "reference_perplexity", "scored_tokens"}) {
                if (row.at("kind") == "all")
                    QVERIFY_CLOSE(numberIn(row, column) / expected.at(row.at("format_id")).at(column).get<double>(),
                                  1.0, 0.02);
            }
        }
        const std::string card = readFile(box / "card.md");
        for (const std::string& part :
             std::vector<std::string>{answer, "| KL divergence |", "plots/drift.svg", "Predictions that changed most"})
            QVERIFY_CONTAINS(card, part);

        const Report report = reportAt(box / "r.json");
        QCOMPARE(reportJson(report), readFile(box / "r.json"));
        const std::string text = readFile(demo("original/scoring-text.txt"));
        for (const ChangedToken& token : report.candidates.front().output->changedTokens) // a token is a byte here
            QCOMPARE(token.before + token.next,
                     text.substr(static_cast<size_t>(128 * token.context + token.position - 15), 17));
        QCOMPARE(run(box, "inspect r.json --summary-csv -").out, readFile(box / "s.csv"));
    }

    void nothingIsRankedUntilItIsMeasured() {
        const DemoBox box;
        QCOMPARE(run(box, "compare original w4 mixed --output-error").status, 0);
        const Outcome outcome = run(box, "compare original w4 mixed --markdown card.md --summary-csv s.csv");
        QVERIFY(!contains(outcome.out + readFile(box / "card.md"), "closer"));
        QCOMPARE(parseCsv(readFile(box / "s.csv")).front().at("kl_divergence"), "");
    }

    void theVerdictGoesByPairedDifferences() {
        // Both vary far more than they differ, but the second is higher on every stretch.
        QCOMPARE(verdictOn(reportWith({{0.11, 0.52, 0.91, 0.32}, {0.1, 0.5, 0.9, 0.3}})).headline,
                 "m1 is closer to the original than m0 is.");
        QVERIFY_CONTAINS(verdictOn(reportWith({{0.1, 0.5, 0.9, 0.3}, {0.5, 0.1, 0.3, 1.0}})).headline,
                         "cannot be told apart");
        Report others = reportWith({{0.1, 0.1}, {0.5, 0.5}});
        others.candidates.back().output.edit().text.id = "another";
        QVERIFY_CONTAINS(verdictOn(others).headline, "cannot be ranked");
        QVERIFY_CLOSE(standardErrorOf({1, 2, 3, 6}).value(), 1.0801234497346435, 1e-12); // scipy.stats.sem
    }

    void aCandidateAddedLaterRunsAlone() {
        const DemoBox box;
        std::this_thread::sleep_for(std::chrono::milliseconds(50)); // files that are newer are not cached
        const auto scoringOf = [&](const std::vector<fs::path>& paths) {
            return std::make_unique<Scoring>(*pairPaths(paths), ScoringRequest{.size = {.tokens = 256}});
        };
        const auto first = scoringOf({box / "original", box / "w4"});
        const double ofTwoModels = first->progress().totalFlops;
        first->run();
        QVERIFY(scoringOf({box / "original", box / "w4"})->isFinished());

        const auto second = scoringOf({box / "original", box / "w4", box / "mixed"});
        QVERIFY(second->results() == first->results());
        QVERIFY_CLOSE(second->progress().totalFlops / ofTwoModels, 0.5, 0.02);
        second->run();
        QVERIFY(second->results().at(1).second ==
                outputErrorsOf({box / "original", box / "mixed"}, {.size = {.tokens = 256}}).at(0));

        editJson(box / "w4/config.json", {{"rms_norm_eps", 0.1}});
        QVERIFY(scoringOf({box / "original", box / "w4"})->results().empty());
    }

    void aCancelledRunGoesOn() {
        const Sandbox box;
        const std::vector paths{demo("original"), demo("w4"), demo("mixed")};
        Scoring scoring(*pairPaths(paths), {.usesCache = false});
        std::stop_source stop;
        QVERIFY_THROWS_EXCEPTION(Cancelled, scoring.run(stop.get_token(), [&] { stop.request_stop(); }));
        QCOMPARE(scoring.results().size(), 1U);
        scoring.run();
        QVERIFY(scoring.isFinished() && scoring.results().at(1).second == outputErrorsOf(paths, {}).at(1));
    }

    void textIsCutAsLlamaPerplexityCutsIt() {
        const DemoBox box;
        editJson(box / "original/tokenizer.json",
                 nlohmann::json::parse(R"({"post_processor": {"type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "!", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}], "pair": [],
            "special_tokens": {"!": {"id": "!", "ids": [33], "tokens": ["!"]}}}})"));
        const Tokenizer tokenizer = Tokenizer::of(Model(box / "original").checkpoint()).value();
        const Batch batch =
            batchOfText({.content = "abcdefghijklmnopqrs"}, tokenizer, {.tokens = 100, .context = 6}, 0, {});
        QCOMPARE(std::string(batch.tokens().begin(), batch.tokens().end()), "!abcde!ghijk!mnopq");
        QCOMPARE(batch.scored(), (std::vector<int64_t>{3, 4, 9, 10, 15, 16}));
    }

    void filesAsPeopleSaveThemGiveTheSame() {
        const DemoBox box;
        const auto idOf = [&](const std::string& bytes, ScoringText::Kind kind) {
            writeFile(box / "t", bytes);
            const ScoringRequest request{
                .text = std::make_shared<ScoringText>(ScoringText::ofFile(box / "t", kind)),
                .size = {.context = kind == ScoringText::Kind::Text ? std::optional(4) : std::nullopt}};
            return outputErrorsOf({box / "original", box / "w4"}, request).at(0).text.id;
        };
        const std::string clean = idOf("97 98 10 99\n100 10 101 10\n", ScoringText::Kind::TokenIds);
        for (const char* ids : {"\xEF\xBB\xBF"
                                "97 98 10 99\r\n\r\n100  10\t101 10 ",
                                "[97, 98, 10, 99]\n100;10;101;10\n\n"})
            QCOMPARE(idOf(ids, ScoringText::Kind::TokenIds), clean);
        const std::string utf16("\xFF\xFE"
                                "a\0b\0\n\0c\0d\0\n\0e\0\n\0",
                                18);
        for (const std::string& text : std::vector<std::string>{"ab\ncd\ne\n",
                                                                "\xEF\xBB\xBF"
                                                                "ab\r\ncd\r\ne\r\n",
                                                                utf16})
            QCOMPARE(idOf(text, ScoringText::Kind::Text), clean);
    }

    void badTextCostsOnlyTheOutputError_data() {
        QTest::addColumn<QString>("option");
        QTest::addColumn<QByteArray>("content");
        QTest::addColumn<QString>("message");
        QTest::newRow("short") << "--text" << QByteArray("Too short.")
                               << "t: it has 10 tokens, too few for one context of 128";
        QTest::newRow("outside") << "--token-ids" << QByteArray("1 2 256 4")
                                 << "token id 256 is outside its vocabulary";
        QTest::newRow("word") << "--token-ids" << QByteArray("1 2 3\n4 -5 6")
                              << "t: line 2 has '-5', which is no token id";
        QTest::newRow("column") << "--token-ids" << QByteArray("1\n2\n3\n") << "t: line 1 has 1 id";
        QTest::newRow("empty") << "--token-ids" << QByteArray() << "t: holds no token ids";
    }
    void badTextCostsOnlyTheOutputError() {
        QFETCH(const QString, option);
        QFETCH(const QByteArray, content);
        QFETCH(const QString, message);
        const DemoBox box;
        writeFile(box / "t", content.toStdString());
        const Outcome outcome = run(box, "compare original w4 --summary-csv - " + option + " t");
        QVERIFY_CONTAINS(outcome.err, message);
        QCOMPARE(outcome.status, 1);
        const CsvRow row = parseCsv(outcome.out).front();
        QVERIFY(numberIn(row, "snr_db") > 10 && row.at("kl_divergence").empty() && row.at("scored_tokens").empty());
        QCOMPARE(run(box, "check w4 --reference original --max-kl 9 " + option + " t").status, 3);
    }

    void badUsageIsRefused() {
        const DemoBox box;
        writeFile(box / "latin1", "caf\xE9");
        writeFile(box / "t", "text");
        for (const auto& [words, message] : std::vector<std::pair<const char*, const char*>>{
                 {"compare original w4 --tokens 512", "go with --output-error"},
                 {"compare original w4 --output-error --tokens 64 --context 128", "less than one --context"},
                 {"compare original w4 --output-error --context 2", "from 3"},
                 {"compare original w4 --text t --token-ids t", "neither --text"},
                 {"compare original w4 --output-error --part 1/2", "whole model"},
                 {"compare original w4 --text latin1", "latin1: is not text in UTF-8"},
                 {"compare original w4 --text t --csv t", "the text that is being read"},
                 {"check w4 --max-kl 0.1", "needs the original"},
                 {"check w4 --reference original --max-kl nan", "from 0 up"}}) {
            const Outcome outcome = run(box, words);
            QVERIFY_CONTAINS(outcome.err, message);
            QCOMPARE(outcome.status, 2);
        }
    }

    void aTextNeedsTheReferencesTokenizer() {
        const DemoBox box;
        fs::remove(box / "w4/tokenizer.json");
        QCOMPARE(run(box, "compare original w4 --output-error --tokens 128").status, 0);
        QVERIFY_CONTAINS(run(box, "compare w4 original --output-error").err, "in the reference, it has no tokenizer");
    }

    void aRefusalHoldsNoLocalFolder() {
        for (const std::string spoilt : {"original", "w4"}) {
            const DemoBox box;
            writeFile(box / spoilt / "tokenizer.json", "{");
            const std::string card = run(box, "compare original w4 --output-error --json r.json --markdown -").out;
            QVERIFY_CONTAINS(card, "tokenizer.json");
            QVERIFY(!contains(card + readFile(box / "r.json"), (box / "").parent_path().filename().string()));
        }
    }

    void rowsThatTheConverterCutOffGemmaAreLeftOut() {
        const Sandbox box;
        const fs::path folder = fixture("gguf/architectures/gemma3"); // 20 rows, and 17 in the GGUF
        fs::copy(folder, box / "m");
        editJson(box / "m/config.json", {{"text_config", {{"query_pre_attn_scalar", 6}}}}); // which a GGUF implies
        writeFile(box / "ids", "1 2 3 4 5 6 7 8 9 10");
        const OutputError output =
            outputErrorsOf({box / "m/model.safetensors", folder / "model.gguf"}, onTokenIds(box / "ids")).at(0);
        QVERIFY(output.divergence.value().mean < 1e-6);
    }

    void anotherVocabularyIsRefused() {
        const DemoBox box;
        editJson(box / "mixed/tokenizer.json", {{"model", {{"vocab", {{"e", 116}, {"t", 101}}}}}});
        const std::vector<OutputError> outputs = outputErrorsOf(
            {box / "original", box / "mixed", fixture("forward/llama/rounded"), box / "w4"}, {.size = {.tokens = 128}});
        QVERIFY_CONTAINS(outputs.at(0).problem.value().text(),
                         "another vocabulary than the reference: its token 101 is 't'");
        QVERIFY_CONTAINS(outputs.at(1).problem.value().text(), "600 tokens against 256");
        QVERIFY(outputs.at(2).divergence);
    }

    void unknownSettingsAreRefusedByName_data() {
        QTest::addColumn<QString>("patch");
        QTest::addColumn<QString>("message");
        const auto add = [](const char* patch, const char* message) { QTest::newRow(patch) << patch << message; };
        add(R"({"model_type": "granite"})", "model_type is 'granite', an architecture that");
        add(R"({"embedding_multiplier": 12})", "embedding_multiplier is a setting that");
        add(R"({"hidden_act": "xielu"})", "hidden_act is xielu");
        add(R"({"rope_parameters": {"rope_type": "spiral"}})", "rope_type is spiral");
        add(R"({"rope_parameters": {"llama_4_scaling_beta": 0.1}})", "llama_4_scaling_beta");
        add(R"({"rope_parameters": {"partial_rotary_factor": 0.5}})", "partial_rotary_factor is 0.5");
        add(R"({"layer_types": ["full_attention", "chunked_attention"]})", "layer_types is chunked_attention");
        add(R"({"is_causal": false})", "is_causal is false");
        add(R"({"num_key_value_heads": 3})", "num_key_value_heads does not divide");
        add(R"({"num_hidden_layers": 1})", "model.layers.1.input_layernorm.weight: the forward pass does not know");
        add(R"({"num_hidden_layers": 3})", "layer_types has no value for block 2");
        add(R"({"num_hidden_layers": 3, "layer_types": null})", "no tensor for attn_norm of block 2");
        add(R"({"intermediate_size": 19})", "gate_proj.weight: its shape is 20x24, but the model's settings make");
        add(R"({"hidden_size": 1e30})", "hidden_size is not a whole number");
    }
    void unknownSettingsAreRefusedByName() {
        QFETCH(const QString, patch);
        QFETCH(const QString, message);
        const CaseBox box("qwen3");
        editJson(box / "spoilt/config.json", nlohmann::json::parse(patch.toStdString()));
        QVERIFY_CONTAINS(box.refusal(), message);
    }

    void settingsThatNoLoaderReadsAreNoObstacle() {
        const CaseBox box("qwen3");
        editJson(
            box / "spoilt/config.json",
            {{"unsloth_fixed", true}, {"model_max_length", 9}, {"clip_qkv", false}, {"router_aux_loss_coef", 0.1}});
        QCOMPARE(box.refusal(), "");
    }

    void blocksThatPredictFurtherTokensAreLeftOut() {
        const CaseBox box("deepseek-v3");
        editJson(box / "spoilt/config.json", {{"num_hidden_layers", 1}, {"num_nextn_predict_layers", 1}});
        QCOMPARE(box.refusal(), "");
    }

    void aTensorThatIsUnknownOrUnreadableCostsItsModel() {
        const CaseBox unknown("qwen3");
        editJson(unknown / "spoilt/config.json", {{"model_type", "llama"}});
        QVERIFY_CONTAINS(unknown.refusal(), "model.layers.0.self_attn.k_norm.weight: the forward pass does not know");

        const CaseBox unreadable("qwen3");
        editWeights(unreadable / "spoilt",
                    [](Edited& file) { file.header["model.layers.1.mlp.up_proj.weight"]["dtype"] = "F32"; });
        QVERIFY_CONTAINS(unreadable.refusal(), "model.safetensors: model.layers.1.mlp.up_proj.weight");
    }

    void aCandidateRunsWithItsOwnSettingsOrElseTheReferences() {
        const CaseBox box("qwen3");
        const double sound = box.spoiltOutput().divergence.value().mean;
        editJson(box / "spoilt/config.json", {{"rope_parameters", {{"rope_theta", 100}}}});
        QVERIFY(box.spoiltOutput().divergence.value().mean > 3 * sound);
        fs::remove(box / "spoilt/config.json");
        QCOMPARE(box.spoiltOutput().divergence.value().mean, sound);
        QVERIFY(box.spoiltOutput().borrowsSettings);
    }

    void aNanInAnyTensorIsPlaced_data() {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"gemma2", "gpt-oss-clamped", "deepseek-v3", "qwen3.5-moe", "llama-dynamic", "gpt-neox"})
            QTest::newRow(name) << name;
    }
    void aNanInAnyTensorIsPlaced() {
        QFETCH(const QString, name);
        const CaseBox box(name.toStdString());
        const Edited sound(box / "rounded/model.safetensors");
        for (const auto& [tensor, entry] : sound.header.items()) {
            // A token may pass these by, and a bias for the choice of experts only chooses.
            if (tensor.starts_with("__") || tensor.starts_with("mtp.") || contains(tensor, ".experts.") ||
                contains(tensor, "e_score"))
                continue;
            Edited file = sound;
            file.overwrite(tensor, kBf16Nan);
            file.save(box / "spoilt/model.safetensors");
            const std::optional<int> block = splitName(tensor).block;
            const bool isEmbedding = contains(tensor, "embed_tokens") || contains(tensor, "embed_in");
            const Stage outside{isEmbedding ? Stage::Kind::Embedding : Stage::Kind::Head};
            const OutputError output =
                outputErrorsOf({box / "original", box / "spoilt"}, onTokenIds(box / "ids.txt")).at(0);
            QVERIFY2(output.nonFiniteAt == (block ? Stage{Stage::Kind::Block, *block} : outside) && !output.divergence,
                     tensor.c_str());
        }
    }

    void overflowIsAFindingThatNamesItsBlock() {
        const auto checkWith = [](std::string_view bf16, const QString& words) {
            const CaseBox box("qwen3");
            editWeights(box / "spoilt",
                        [&](Edited& file) { file.overwrite("model.layers.1.mlp.down_proj.weight", bf16); });
            return run(box, "check --token-ids ids.txt " + words);
        };
        constexpr std::string_view kHuge = "\x01\x70";     // 1.6e29, whose square is no float
        constexpr std::string_view kMillions = "\x01\x4B"; // 8.5e6
        for (const char* words : {"spoilt", "spoilt --reference original", "rounded --reference spoilt"}) {
            const Outcome outcome = checkWith(kHuge, words);
            QVERIFY_CONTAINS(outcome.out,
                             "error: non-finite-output in spoilt\n  Running it gives NaN or overflows in block 1.");
            QCOMPARE(outcome.status, 1);
        }
        QVERIFY_CONTAINS(checkWith(kMillions, "spoilt --reference original").out,
                         "float16-overflow in spoilt\n  Its hidden state exceeds 65,504 in block 1");
    }

    void checkFindsWhatTheFormatsDoNotExplain() {
        const DemoBox box;
        QCOMPARE(run(box, "check w4 mixed --reference original --output-error").status, 0);
        editJson(box / "w4/config.json", {{"rope_parameters", {{"rope_theta", 100}}}});
        QCOMPARE(run(box, "check w4 --reference original --waive changed-setting").status, 0); // its weights are sound
        const Outcome outcome = run(box, "check mixed w4 --reference original --output-error --json r.json");
        QCOMPARE(outcome.status, 1);
        const Finding finding = reportAt(box / "r.json").findings.front();
        QVERIFY(finding.code == FindingCode::ExcessKl && finding.candidate == kSecondCandidate);
        QVERIFY_CONTAINS(finding.seen, "the drift begins in block 0");
    }

    void maxKlIsAGate() {
        const DemoBox box;
        const double measured =
            nlohmann::json::parse(readFile(fixture("forward/demo.json"))).at("w4").at("kl_divergence");
        const auto gate = [&](const char* words, double limit) {
            return run(box, qs(concat("check ", words, " --max-kl ", exactNumber(limit))));
        };
        QCOMPARE(gate("w4 --reference original --json r.json", 1.05 * measured).status, 0);
        for (const char* words : {"w4 --reference original", "r.json"}) {
            const Outcome outcome = gate(words, 0.95 * measured);
            QVERIFY_CONTAINS(outcome.out, "error: kl-limit in w4");
            QCOMPARE(outcome.status, 1);
        }
        QCOMPARE(run(box, "compare original w4 --json plain.json").status, 0);
        QCOMPARE(gate("plain.json", 9).status, 3);
    }

    void checkTakesSeveralModels() {
        const DemoBox box;
        const Outcome outcome = run(box, "check w4 nowhere mixed --output-error --tokens 128");
        QVERIFY_CONTAINS(outcome.out, "mixed: ");
        QVERIFY_CONTAINS(outcome.out, "Perplexity");
        QCOMPARE(outcome.status, 2);
        QCOMPARE(run(box, "check w4 mixed").status, 0);
    }

    void whatALoaderAlsoRoundsIsSaid() {
        const CaseBox box("qwen3");
        const auto with = [&](const char* config) {
            writeFile(box / "spoilt/quantization_config.json", config);
            const Report report{.candidates = {{.label = "m", .output = box.spoiltOutput()}}};
            return describeOutputError(report, std::array{kFirstCandidate}).back();
        };
        QCOMPARE(
            with(
                R"({"config_groups": {"g": {"input_activations": {"num_bits": 8}}}, "kv_cache_scheme": {"num_bits": 8}})"),
            "m also quantizes activations and its KV cache, and is scored on its weights alone.");
        QVERIFY_CONTAINS(with(R"({"act_bits": 4})"), "also quantizes activations,");
        QVERIFY_CONTAINS(with(R"({"config_groups": {"g": {"input_activations": null}}, "act_bits": 16})"),
                         "Measured on");
    }

    void tooManyTokensAreRefusedWithWhatWouldFit() {
        const Sandbox box;
        const LlamaShape large{.blocks = 80, .width = 8192, .keyWidth = 1024, .mlpWidth = 28672, .vocabulary = 128256};
        const ComparisonPtr pair = pairPaths({makeSparseLlama(box / "a", large), makeSparseLlama(box / "b", large)});
        const auto refusalOf = [&](int64_t tokens) {
            return qs(errorOf(
                [&] { Scoring(*pair, {.size = {.tokens = tokens}, .threads = 2, .memoryBytes = 2'000'000'000}); }));
        };
        const int fitting = QRegularExpression("--tokens (\\d+) would fit").match(refusalOf(16384)).captured(1).toInt();
        QVERIFY(fitting >= 2048);
        QCOMPARE(refusalOf(fitting), "");
        QVERIFY_CONTAINS(refusalOf(fitting + 512), "would fit");
    }
};

QTEST_GUILESS_MAIN(TestOutputError)
#include "tst_output_error.moc"
