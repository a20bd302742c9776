// Tokenizers against the ids of Hugging Face's `tokenizers` library, and every refusal.

#include "engine/core/files.h"
#include "engine/tokenizer/tokenizer.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

using Ids = std::vector<TokenId>;

fs::path tokenizerFixture(const QString& name) {
    return fixture("tokenizers") / name.toStdString();
}

Json readJson(const fs::path& path) {
    return Json::parse(readFile(path));
}

/// A model of one tensor with these files beside it. It is opened by its weights, not by its folder.
Checkpoint modelWith(const Sandbox& box, const std::map<std::string, std::string>& files) {
    ModelFile().addZeros("weight", {1}).save(box / "model");
    for (const auto& [name, text] : files)
        writeFile(box / "model" / name, text);
    return openCheckpoint(box / "model/model.safetensors");
}

Checkpoint modelOfCase(const Sandbox& box, const QString& name, bool isGguf = false) {
    if (isGguf)
        return openCheckpoint(tokenizerFixture(name + "/" + name + ".gguf"));
    return modelWith(box, {{"tokenizer.json", readFile(tokenizerFixture(name) / "tokenizer.json")}});
}

/// The tokens a, b, ab and <s>, changed by a JSON merge patch.
std::string smallTokenizer(const std::string& patch = "{}") {
    Json tokenizer = Json::parse(R"({"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
                                     "added_tokens": [{"id": 3, "content": "<s>", "special": true}]})");
    tokenizer.merge_patch(Json::parse(patch));
    return tokenizer.dump();
}

std::string repeated(std::string_view part, size_t count, std::string_view separator = "") {
    return join(std::vector(count, part), separator);
}

std::string splitBy(std::string_view regex) {
    return concat(R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": ")", regex,
                  R"("}}})");
}

std::string normalizerRepeated(std::string_view normalizer, size_t count) {
    return concat(R"({"normalizer": {"type": "Sequence", "normalizers": [)", repeated(normalizer, count, ","), "]}}");
}

/// What stops the model's tokenizer from loading, or from encoding a short text.
Problem problemOf(const Checkpoint& model) {
    try {
        std::ignore = Tokenizer::of(model).value().encode(repeated("a", 60) + "b");
    } catch (const Error& error) {
        return error.problem();
    }
    return {};
}

/// Refusals of what is sound but unknown say so in these words.
Problem::Kind kindOfRefusal(const QString& message) {
    const bool isUnknown = message.contains("not supported") || message.contains("not known");
    return isUnknown ? Problem::Kind::Unsupported : Problem::Kind::Damaged;
}

} // namespace

class TestTokenizer : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void agreesWithTheLibrary_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<bool>("isGguf");
        for (const auto& entry : fs::directory_iterator(fixture("tokenizers"))) {
            const std::string name = entry.path().filename().string();
            if (fs::exists(entry.path() / "tokenizer.json"))
                QTest::addRow("%s", name.c_str()) << qs(name) << false;
            if (fs::exists(entry.path() / (name + ".gguf")))
                QTest::addRow("%s.gguf", name.c_str()) << qs(name) << true;
        }
    }
    void agreesWithTheLibrary() {
        QFETCH(QString, name);
        QFETCH(bool, isGguf);
        const Sandbox box;
        const Checkpoint model = modelOfCase(box, name, isGguf);
        const Tokenizer tokenizer = Tokenizer::of(model).value();
        const Json texts = readJson(tokenizerFixture("texts.json"));
        const Json expected = readJson(tokenizerFixture(name) / "expected.json");
        for (size_t i = 0; i < texts.size(); ++i) {
            const Ids ids = tokenizer.encode(texts[i].get<std::string>());
            QCOMPARE(qs(Json(ids).dump()), qs(expected["ids"][i].dump()));
            std::string bytes;
            for (const TokenId id : ids)
                bytes += tokenizer.bytesOf(id);
            QCOMPARE(bytes, expected["decoded"][i].get<std::string>());
        }
        const auto prefix = expected["prefix"].get<Ids>();
        QCOMPARE(tokenizer.addedBos().value_or(-1), prefix.size() == 1 ? prefix.front() : -1);

        const std::vector<std::string> vocabulary = vocabularyOf(model);
        QCOMPARE(vocabulary.size(), expected["vocabulary_size"].get<size_t>());
        QCOMPARE(vocabulary.back(), expected["last_token"].get<std::string>());
        if (isGguf)
            QCOMPARE(vocabulary, vocabularyOf(modelOfCase(box, name)));
    }

    void givesTheDemoOneTokenForEachByte() {
        // The last two bytes are no UTF-8.
        const std::string text = readFile(demo("original/scoring-text.txt")) + "\u00e9\xff\xc3";
        Ids bytes;
        for (const char byte : text)
            bytes.push_back(static_cast<uint8_t>(byte));
        for (const char* name : {"original", "w4", "mixed", "damaged"}) {
            const Tokenizer tokenizer = Tokenizer::of(openCheckpoint(demo(name))).value();
            QCOMPARE(tokenizer.encode(text), bytes);
            QCOMPARE(tokenizer.bytesOf(0xC3), "\xc3");
            QCOMPARE(tokenizer.bytesOf(256), "");
            QCOMPARE(tokenizer.bytesOf(-1), "");
            QVERIFY(!tokenizer.addedBos());
        }
    }

    void findsTheBos_data() {
        QTest::addColumn<QString>("patch");
        QTest::addColumn<QString>("config");
        QTest::addColumn<int>("bos");
        const char* roberta =
            R"({"post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 3], "sep": ["b", 1]}})";
        QTest::newRow("post-processor") << roberta << "{}" << 3;
        QTest::newRow("not turned off") << roberta << R"({"add_bos_token": false})" << 3;
        QTest::newRow("not turned on") << R"({"post_processor": {"type": "ByteLevel"}})"
                                       << R"({"add_bos_token": true, "bos_token": "<s>"})" << -1;
        QTest::newRow("only named") << "{}" << R"({"bos_token": "<s>"})" << -1;
        QTest::newRow("turned on") << "{}" << R"({"add_bos_token": true, "bos_token": "<s>"})" << 3;
        QTest::newRow("as an object") << "{}" << R"({"add_bos_token": true, "bos_token": {"content": "b"}})" << 1;
        QTest::newRow("without a token") << "{}" << R"({"add_bos_token": true, "bos_token": null})" << -1;
    }
    void findsTheBos() {
        QFETCH(QString, patch);
        QFETCH(QString, config);
        QFETCH(int, bos);
        const Sandbox box;
        const Checkpoint model = modelWith(box, {{"tokenizer.json", smallTokenizer(patch.toStdString())},
                                                 {"tokenizer_config.json", config.toStdString()}});
        QCOMPARE(Tokenizer::of(model)->addedBos().value_or(-1), bos);
        QCOMPARE(tokenizerFilesOf(model).size(), 2);
    }

    void encodesALongWordWholeAndCanBeStopped() {
        constexpr size_t kPairs = 200'000;
        const Sandbox box;
        const std::string patch = R"({"truncation": {"max_length": 8}, "normalizer": {"type": "NFC"}})";
        const Tokenizer tokenizer = Tokenizer::of(modelWith(box, {{"tokenizer.json", smallTokenizer(patch)}})).value();
        QCOMPARE(tokenizer.encode(repeated("ab", kPairs)), Ids(kPairs, 2));
        const std::stop_source source;
        source.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, std::ignore = tokenizer.encode("ab", source.get_token()));
    }

    void findsNoneWhereThereIsNone() {
        const Sandbox box;
        const fs::path gguf =
            GgufFile().addText("tokenizer.ggml.model", "none").addF32("w", {1}, std::array{1.0F}).save(box / "m.gguf");
        // The tokenizer.json beside a GGUF belongs to the original.
        writeFile(box / "tokenizer.json", smallTokenizer());
        for (const Checkpoint& model : {modelWith(box, {}), openCheckpoint(gguf)}) {
            QVERIFY(!Tokenizer::of(model));
            QVERIFY(vocabularyOf(model).empty());
            QVERIFY(tokenizerFilesOf(model).empty());
        }
    }

    void listsTheVocabularyOfAnyKind() {
        const Sandbox box;
        const std::string unigram = smallTokenizer(R"({"model": {"type": "Unigram", "vocab": [["x", 0], ["y", -1]]}})");
        QCOMPARE(qs(join(vocabularyOf(modelWith(box, {{"tokenizer.json", unigram}})), ",")), "x,y,,<s>");
        // In a GGUF, a piece without a space mark continues a word.
        QCOMPARE(qs(join(vocabularyOf(openCheckpoint(tokenizerFixture("faulty/wordpiece.gguf"))), ",")),
                 "##a,##b,##ab");
    }

    void asksForTokenizerJson() {
        for (const std::string name : {"tokenizer.model", "vocab.json"}) {
            const Sandbox box;
            const Problem problem = problemOf(modelWith(box, {{name, ""}}));
            QVERIFY_CONTAINS(problem.file, name);
            QVERIFY_CONTAINS(problem.cause, "tokenizer.json is needed");
            QCOMPARE(problem.kind, Problem::Kind::Unsupported);
        }
    }

    void refusesJson_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* message, const std::string& patch) {
            QTest::newRow(message) << qs(smallTokenizer(patch)) << message;
        };
        QTest::newRow("cut short") << qs(smallTokenizer().substr(0, 50)) << "is not valid JSON";
        QTest::newRow("no object") << "[]" << "model.vocab is missing";
        row(R"(model.type is "Unigram", which is not supported)", R"({"model": {"type": "Unigram"}})");
        row(R"(model.dropout is "0.1", which is not supported)", R"({"model": {"dropout": 0.1}})");
        row(R"(end_of_word_suffix is "</w>", which is not supported)", R"({"model": {"end_of_word_suffix": "</w>"}})");
        row(R"(normalizer.normalizers[0].type is "Lowercase", which is not supported)",
            normalizerRepeated(R"({"type": "Lowercase"})", 1));
        row(R"(pre_tokenizer.type is "Whitespace", which is not supported)",
            R"({"pre_tokenizer": {"type": "Whitespace"}})");
        row(R"(pre_tokenizer.behavior is "Twice", which is not supported)",
            R"({"pre_tokenizer": {"type": "Split", "behavior": "Twice"}})");
        row(R"(pre_tokenizer.replacement is "_", which is not supported)",
            R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "_"}})");
        row(R"(pre_tokenizer.prepend_scheme is "last", which is not supported)",
            R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "last"}})");
        row(R"(post_processor.type is "Other", which is not supported)", R"({"post_processor": {"type": "Other"}})");
        row(R"(pre_tokenizer.pattern.Regex uses "&&", which is not supported)", splitBy("[a-z&&[^b]]"));
        row("pre_tokenizer.pattern.Regex is not a valid pattern", splitBy("(a"));
        row("pre_tokenizer.pattern.Regex takes too many steps", splitBy("(a|aa)+$"));
        row("pre_tokenizer.pattern.Regex is longer than the limit of 10000 bytes", splitBy(repeated("a", 10'001)));
        row("normalizer has more steps than the limit of 64", normalizerRepeated(R"({"type": "NFC"})", 65));
        row("makes the text more than 32 times as long",
            normalizerRepeated(R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"})", 60));
        row("model.vocab is missing", R"({"model": {"vocab": null}})");
        row(R"(model.vocab has "7", which is not a token)", R"({"model": {"vocab": [7]}})");
        row("model.vocab gives the id 0 to two tokens", R"({"model": {"vocab": {"c": 0}}})");
        row(R"(model.vocab has the id "-1")", R"({"model": {"vocab": {"c": -1}}})");
        row("expected a whole number below 1000000", R"({"added_tokens": [{"id": 4000000000, "content": "c"}]})");
        row("added_tokens[0].content must be a string", R"({"added_tokens": [{"id": 3, "content": 3}]})");
        row("model.merges must be a list", R"({"model": {"merges": "a b"}})");
        row(R"(model.merges has "ab", which is not a pair of tokens)", R"({"model": {"merges": ["ab"]}})");
        row(R"(model.merges needs the token "ba")", R"({"model": {"merges": [["b", "a"]]}})");
        row("model.byte_fallback must be true or false", R"({"model": {"byte_fallback": "yes"}})");
    }
    void refusesJson() {
        QFETCH(QString, text);
        QFETCH(QString, message);
        const Sandbox box;
        const Problem problem = problemOf(modelWith(box, {{"tokenizer.json", text.toStdString()}}));
        QVERIFY_CONTAINS(problem.cause, message);
        QVERIFY_CONTAINS(problem.file, "tokenizer.json");
        QCOMPARE(problem.kind, kindOfRefusal(message));
    }

    void refusesGguf_data() {
        QTest::addColumn<QString>("message");
        QTest::newRow("wordpiece") << R"(model is "bert", which is not supported)";
        QTest::newRow("unknown-pre") << R"(pre is "falcon", which is not supported)";
        QTest::newRow("no-pre") << "pre is missing, so the way to split a text is not known";
        QTest::newRow("lowercase") << R"(normalizer.lowercase is "true", which is not supported)";
        QTest::newRow("space-prefix") << R"(add_space_prefix is "true", which is not supported)";
        QTest::newRow("no-merges") << "merges is missing";
        QTest::newRow("numbers-as-tokens") << "tokens must hold only strings";
        QTest::newRow("few-types") << "token_type has 1 type for 3 tokens";
        QTest::newRow("unknown-type") << "token_type has no known type for token 1";
        QTest::newRow("long-added-token") << "tokens has an added token longer than the limit of 1024 bytes";
        QTest::newRow("few-scores") << "scores has 1 score for 3 tokens";
        QTest::newRow("nan-score") << "scores must hold only numbers";
        QTest::newRow("long-scored-token") << "scores belong to a token that is longer than the limit of 256 bytes";
        QTest::newRow("no-bos") << "bos_token_id is missing";
        QTest::newRow("bos-out-of-range") << R"(bos_token_id has the id "3"; expected a whole number below 3)";
    }
    void refusesGguf() {
        QFETCH(QString, message);
        const std::string file = concat(QTest::currentDataTag(), ".gguf");
        const Problem problem = problemOf(openCheckpoint(tokenizerFixture("faulty") / file));
        QVERIFY_CONTAINS(problem.cause, "tokenizer.ggml." + message);
        QCOMPARE(problem.file, file);
        QCOMPARE(problem.kind, kindOfRefusal(message));
    }
};

QTEST_GUILESS_MAIN(TestTokenizer)
#include "tst_tokenizer.moc"
