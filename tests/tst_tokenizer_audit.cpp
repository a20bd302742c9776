// Each fault of a tokenizer beside its sound twin. The tokenizers are those that the `tokenizers` library wrote for
// tst_tokenizer, in which 0, 1 and 2 are <unk>, <s> and </s>.

#include "engine/audit/tokenizer_audit.h"
#include "engine/tokenizer/gguf_keys.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

constexpr int kTurnEnd = 337;
constexpr int kSpare = 338;
constexpr int64_t kRows = 340;
constexpr const char* kTemplate =
    "{% for m in messages %}{{ bos_token }}{{ m.role }}\n{{ m.content }}<|done|>{% endfor %}";

fs::path fixtureOf(const std::string& family, const std::string& file) {
    return fixture("tokenizers") / family / file;
}

/// The files beside a model's weights. A string is written as it is, and null is not written.
struct Folder {
    std::map<std::string, Json> files;
    Json& tokenizer() { return files["tokenizer.json"]; }
    Json& config() { return files["tokenizer_config.json"]; }
    Json& stopTokens() { return files["generation_config.json"]["eos_token_id"]; }
    void addToken(int id, const std::string& text) {
        tokenizer()["added_tokens"].push_back({{"id", id}, {"content", text}, {"special", true}});
    }

    [[nodiscard]] Checkpoint open(const fs::path& path) const {
        ModelFile().addZeros("weight", {1}).save(path);
        for (const auto& [name, value] : files) {
            if (!value.is_null())
                writeFile(path / name, displayText(value));
        }
        return openCheckpoint(path);
    }
};

/// A GGUF's keys. Null is not written.
struct Gguf {
    Json keys;
    Json& operator[](const std::string& name) { return keys["tokenizer.ggml." + name]; }
    void setToken(size_t id, const std::string& text, TokenType type = TokenType::Control) {
        (*this)["tokens"][id] = text;
        (*this)["token_type"][id] = std::to_underlying(type);
    }

    [[nodiscard]] Checkpoint open(const fs::path& path) const {
        GgufFile file;
        for (const auto& [key, value] : keys.items()) {
            if (value.is_string())
                file.addText(key, value);
            else if (value.is_boolean())
                file.addFlag(key, value);
            else if (value.is_number_float())
                file.addFloat(key, value);
            else if (value.is_number())
                file.addNumber(key, value);
            else if (value.is_array())
                addList(file, key, value);
        }
        fs::create_directories(path);
        return openCheckpoint(file.addF32("weight", {1}, std::array{1.0F}).save(path / "model.gguf"));
    }

private:
    static void addList(GgufFile& file, const std::string& key, const Json& list) {
        if (list.front().is_string())
            file.addList(key, list.get<std::vector<std::string>>());
        else if (list.front().is_number_float())
            file.addList(key, list.get<std::vector<float>>());
        else
            file.addList(key, list.get<std::vector<int32_t>>());
    }
};

Folder folderOf(const std::string& family) {
    return {{{"config.json", {{"model_type", "llama"}}},
             {"tokenizer.json", Json::parse(readFile(fixtureOf(family, "tokenizer.json")))}}};
}

Gguf ggufOf(const std::string& family) {
    const GgufKeys keys(openCheckpoint(fixtureOf(family, family + ".gguf")));
    const auto listed = [](const StringList& strings) {
        Json list;
        for (size_t i = 0; i < strings.size(); ++i)
            list.push_back(strings[i]);
        return list;
    };
    Gguf gguf{keys.root().value()};
    gguf["tokens"] = listed(keys.tokens());
    gguf["token_type"] = keys.types();
    gguf["merges"] = keys["merges"].isSet() ? listed(keys.merges()) : Json();
    gguf["scores"] = keys["scores"].isSet() ? Json(keys.scores()) : Json();
    return gguf;
}

/// A chat model with Llama 3's tokenizer, whose turns end with a token that llama.cpp does not know by its text.
Folder chatFolder() {
    Folder folder = folderOf("llama3");
    folder.addToken(kTurnEnd, "<|done|>");
    folder.addToken(kSpare, "<|reserved_0|>");
    folder.addToken(kSpare + 1, "<image>");
    folder.config() = {
        {"bos_token", "<s>"}, {"eos_token", "<|done|>"}, {"pad_token", "<unk>"}, {"chat_template", kTemplate}};
    folder.stopTokens() = {kTurnEnd};
    return folder;
}

Gguf chatGguf() {
    Gguf gguf = ggufOf("llama3");
    gguf.setToken(kTurnEnd, "<|done|>");
    gguf.setToken(kSpare, "<|reserved_0|>");
    gguf.setToken(kSpare + 1, "<image>");
    gguf["eos_token_id"] = kTurnEnd;
    gguf["padding_token_id"] = 0;
    gguf.keys["tokenizer.chat_template"] = kTemplate;
    return gguf;
}

template <class Model>
Model changed(Model model, const std::type_identity_t<std::function<void(Model&)>>& change) {
    change(model);
    return model;
}

Gguf ggufWith(const std::string& name, const Json& value) {
    return changed(chatGguf(), [&](Gguf& gguf) { gguf[name] = value; });
}

Gguf ggufWithToken(size_t id, const std::string& text, TokenType type = TokenType::Control) {
    return changed(chatGguf(), [&](Gguf& gguf) { gguf.setToken(id, text, type); });
}

/// The chat model with a JSON merge patch applied to one of its files.
Folder folderWith(const std::string& file, const Json& patch) {
    return changed(chatFolder(), [&](Folder& folder) { folder.files[file].merge_patch(patch); });
}

Audit auditAlone(const auto& model, std::optional<int64_t> rows = kRows) {
    const Sandbox box;
    return auditTokenizer(TokenizerProfile(model.open(box / "model")), nullptr, rows);
}

Audit auditAgainst(const auto& model, const auto& reference, std::optional<int64_t> rows = kRows) {
    const Sandbox box;
    const TokenizerProfile original(reference.open(box / "reference"));
    return auditTokenizer(TokenizerProfile(model.open(box / "model")), &original, rows);
}

/// All defects and differences in a line: "no-pre-tokenizer (doubtful), stop-tokens: intended".
QString summaryOf(const Audit& audit) {
    std::vector<std::string> items;
    for (const Defect& defect : audit.defects)
        items.push_back(
            concat(kDefectKindNames[std::to_underlying(defect.kind)], defect.isCertain ? "" : " (doubtful)"));
    for (const Difference& difference : audit.differences)
        items.push_back(concat(kTopicNames[std::to_underlying(difference.topic)], ": ",
                               kEffectNames[std::to_underlying(difference.effect)]));
    return qs(join(items, ", "));
}

QString alone(const auto& model, std::optional<int64_t> rows = kRows) {
    return summaryOf(auditAlone(model, rows));
}

QString against(const auto& model, const auto& reference, std::optional<int64_t> rows = kRows) {
    return summaryOf(auditAgainst(model, reference, rows));
}

QString shown(const Statement& statement) {
    return qs(concat(statement.file, " ", statement.key, ": ", statement.value));
}

std::optional<Problem> obstacleOf(const Audit& audit, AuditCheck::Kind kind) {
    const auto check = std::ranges::find(audit.checks, kind, &AuditCheck::kind);
    return audit.checks.at(static_cast<size_t>(check - audit.checks.begin())).obstacle;
}

} // namespace

class TestTokenizerAudit : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachFamilyAgreesWithItsGguf_data() {
        QTest::addColumn<QString>("family");
        for (const auto& entry : fs::directory_iterator(fixture("tokenizers"))) {
            const std::string family = entry.path().filename().string();
            if (fs::exists(entry.path() / (family + ".gguf")))
                QTest::newRow(family.c_str()) << qs(family);
        }
    }
    void eachFamilyAgreesWithItsGguf() {
        QFETCH(QString, family);
        const Folder folder = folderOf(family.toStdString());
        const Gguf gguf = ggufOf(family.toStdString());
        for (Audit audit : {auditAgainst(gguf, folder, std::nullopt), auditAgainst(folder, gguf, std::nullopt)}) {
            std::erase_if(audit.differences, [](const Difference& difference) {
                return difference.effect == Difference::Effect::Intended;
            });
            QCOMPARE(summaryOf(audit), "");
            QVERIFY(!obstacleOf(audit, AuditCheck::Kind::TokenIds));
        }
    }

    void aSoundModelHasNoDifferences() {
        QCOMPARE(against(chatGguf(), chatFolder()), "");
        QCOMPARE(against(chatFolder(), chatGguf()), "");
        QCOMPARE(against(chatGguf(), chatGguf()), "");
        const Audit audit = auditAgainst(chatFolder(), chatFolder());
        using enum AuditCheck::Kind;
        QCOMPARE(audit, (Audit{.checks = {{Tokenizer}, {SpecialTokens}, {TokenIds}}}));
    }

    void aGgufNeedsOneRowForEachToken() {
        const Audit audit = auditAlone(chatGguf(), kRows - 1);
        QCOMPARE(summaryOf(audit), "tokens-past-embedding");
        QCOMPARE(audit.defects[0].found, "340");
        QCOMPARE(audit.defects[0].expected, "339");
        QVERIFY_CONTAINS(shown(audit.defects[0].settings.at(0)), "339 (<image>)");
        QCOMPARE(alone(chatGguf(), kRows + 1), "tokens-past-embedding");
        QCOMPARE(alone(chatGguf()), "");
        QCOMPARE(alone(chatGguf(), std::nullopt), "");
        // The tokens that were cut off are not reported again.
        QCOMPARE(against(changed(chatGguf(), [](Gguf& gguf) { gguf["tokens"].erase(kRows - 1); }), chatFolder()),
                 "tokens-past-embedding");
    }

    void aFolderNeedsRowsForTheTokensInUse() {
        QCOMPARE(alone(chatFolder(), kRows + 100), "");
        QCOMPARE(alone(chatFolder(), kSpare), "");
        QCOMPARE(against(chatFolder(), chatFolder(), kSpare), "");
        QCOMPARE(alone(chatFolder(), kTurnEnd), "tokens-past-embedding (doubtful)");
        QCOMPARE(alone(chatFolder(), kTurnEnd - 1), "tokens-past-embedding");
        const Folder grown = changed(chatFolder(), [](Folder& folder) { folder.addToken(kRows, "<new>"); });
        QCOMPARE(against(grown, chatFolder()), "tokens-past-embedding (doubtful), vocabulary: intended");
    }

    void findsAMissingOrWrongPreTokenizer() {
        QCOMPARE(alone(ggufWith("pre", nullptr)), "no-pre-tokenizer (doubtful)");
        QCOMPARE(alone(changed(ggufOf("llama2"), [](Gguf& gguf) { gguf["pre"] = nullptr; }), std::nullopt), "");
        QCOMPARE(against(ggufWith("pre", nullptr), chatFolder()), "pre-tokenizer: changes-output");
        QCOMPARE(against(ggufWith("pre", "llama3"), chatGguf()), "");

        // Qwen2 cuts a number into digits, and adds no BOS.
        const Audit audit = auditAgainst(ggufWith("pre", "qwen2"), chatFolder());
        QCOMPARE(summaryOf(audit), "pre-tokenizer: changes-output");
        QVERIFY_CONTAINS(shown(audit.differences[0].own), "model.gguf tokenizer.ggml.pre: qwen2, which gives ");
        QVERIFY_CONTAINS(shown(audit.differences[0].own), "1234567");
        QVERIFY_CONTAINS(shown(audit.differences[0].reference), "tokenizer.json pre_tokenizer: Split + ByteLevel");

        const Gguf unspaced = changed(ggufOf("llama2"), [](Gguf& gguf) { gguf["add_space_prefix"] = false; });
        QCOMPARE(against(unspaced, ggufOf("llama2"), std::nullopt), "pre-tokenizer: changes-output");
    }

    void aGgufMayCorrectMistralsPattern() {
        const Gguf gguf = changed(ggufWith("pre", "tekken"), [](Gguf& each) { each.setToken(kSpare, "[INST]"); });
        const Folder folder =
            changed(chatFolder(), [](Folder& each) { each.tokenizer()["added_tokens"][4]["content"] = "[INST]"; });
        QCOMPARE(against(gguf, folder), "pre-tokenizer: intended");
        QCOMPARE(against(ggufWith("pre", "tekken"), chatFolder()), "pre-tokenizer: changes-output");
    }

    void weighsAPipelineByWhoReadsIt() {
        const auto smol = [](const char* className, bool splitsDigits) {
            return changed(folderOf("smollm2"), [&](Folder& folder) {
                folder.config() = {{"tokenizer_class", className}};
                if (!splitsDigits)
                    folder.tokenizer()["pre_tokenizer"]["pretokenizers"].erase(0);
            });
        };
        QCOMPARE(against(smol("TokenizersBackend", false), smol("TokenizersBackend", true)),
                 "pre-tokenizer: changes-output");
        QCOMPARE(against(smol("GPT2Tokenizer", false), smol("GPT2TokenizerFast", true)), "pre-tokenizer: unknown");

        // As transformers 5 saves SmolLM2, which merges no digits.
        const auto withoutDigitMerges = [](Folder& folder) {
            std::erase_if(folder.tokenizer()["model"]["merges"].get_ref<Json::array_t&>(), [](const Json& merge) {
                return merge.dump().find_first_of("0123456789") != std::string::npos;
            });
        };
        Folder rebuilt = changed(smol("GPT2Tokenizer", false), withoutDigitMerges);
        rebuilt.config()["backend"] = "tokenizers";
        QCOMPARE(against(rebuilt, changed(smol("GPT2Tokenizer", true), withoutDigitMerges)), "pre-tokenizer: intended");

        // And Llama 2.
        const Folder saved = changed(folderOf("llama2"), [](Folder& folder) {
            folder.config() = {{"tokenizer_class", "LlamaTokenizer"}, {"backend", "tokenizers"}};
            folder.tokenizer()["normalizer"] = nullptr;
            folder.tokenizer()["pre_tokenizer"] = {
                {"type", "Metaspace"}, {"replacement", "\u2581"}, {"prepend_scheme", "first"}, {"split", false}};
        });
        QCOMPARE(against(saved, folderOf("llama2"), std::nullopt), "pre-tokenizer: intended");
        QCOMPARE(against(saved, ggufOf("llama2"), std::nullopt), "pre-tokenizer: intended");
    }

    void whatIsOnlyUnknownHereIsAnObstacle() {
        const Audit audit = auditAgainst(ggufWith("pre", "falcon"), chatFolder());
        QCOMPARE(summaryOf(audit), "");
        QCOMPARE(obstacleOf(audit, AuditCheck::Kind::TokenIds).value().kind, Problem::Kind::Unsupported);
        QVERIFY(!obstacleOf(audit, AuditCheck::Kind::SpecialTokens));
        QCOMPARE(against(ggufWith("pre", "falcon"), chatGguf()), "pre-tokenizer: unknown");
        QCOMPARE(against(ggufWith("model", "rwkv"), chatFolder()), "");

        const Folder wordPiece = folderWith("tokenizer.json", {{"model", {{"type", "WordPiece"}}}});
        const Audit ofReference = auditAgainst(chatFolder(), wordPiece);
        QCOMPARE(summaryOf(ofReference), "");
        QCOMPARE(obstacleOf(ofReference, AuditCheck::Kind::TokenIds).value().owner, Problem::Owner::Reference);
    }

    void findsWhatLlamaCppRefuses() {
        const auto refusalOf = [](const Gguf& gguf) {
            const Audit audit = auditAlone(gguf);
            return summaryOf(audit) == "invalid-tokenizer" ? qs(audit.defects[0].found) : summaryOf(audit);
        };
        QCOMPARE(refusalOf(ggufWith("merges", nullptr)), "tokenizer.ggml.merges is missing");
        QCOMPARE(refusalOf(ggufWith("tokens", nullptr)), "tokenizer.ggml.tokens is missing");
        QCOMPARE(refusalOf(ggufWith("model", nullptr)), "tokenizer.ggml.model is missing");
        QCOMPARE(refusalOf(ggufWith("token_type", {1, 1})), "tokenizer.ggml.token_type has 2 types for 340 tokens");
        QCOMPARE(refusalOf(ggufWith("scores", {0.5, 0.5})), "tokenizer.ggml.scores has 2 scores for 340 tokens");
        QCOMPARE(refusalOf(ggufWith("eos_token_id", 2.0)), "tokenizer.ggml.eos_token_id must be of the type uint32");
        QCOMPARE(refusalOf(ggufWith("add_bos_token", 1)), "tokenizer.ggml.add_bos_token must be of the type bool");
        QCOMPARE(refusalOf(ggufWithToken(kSpare, "<s>")), R"(tokenizer.ggml.tokens has "<s>" twice, at 1 and 338)");

        // It loads all of these.
        QCOMPARE(alone(ggufWith("scores", std::vector(kRows + 1, 0.5))), "");
        QCOMPARE(alone(ggufWith("merges", {"no such"})), "");
        QCOMPARE(alone(ggufWith("padding_token_id", UINT32_MAX)), "");
        QCOMPARE(alone(ggufWith("eos_token_id", kRows)), "invalid-tokenizer (doubtful)");
        QCOMPARE(against(ggufWith("eos_token_id", kRows), chatFolder()), "stop-tokens: changes-use");
    }

    void findsWhatTransformersRefuses() {
        const auto withMerges = [](const char* merges) {
            return folderWith("tokenizer.json", {{"model", {{"merges", Json::parse(merges)}}}});
        };
        for (const std::string file : {"tokenizer.json", "tokenizer_config.json"}) {
            const Audit audit = auditAgainst(folderWith(file, "version https://git-lfs"), chatFolder());
            QCOMPARE(summaryOf(audit), "invalid-tokenizer");
            QCOMPARE(audit.defects[0].names, std::vector{file});
            QCOMPARE(obstacleOf(audit, AuditCheck::Kind::SpecialTokens).value().file, file);
            QCOMPARE(against(chatFolder(), folderWith(file, "")), "");
        }
        QCOMPARE(alone(withMerges("null")), "invalid-tokenizer");
        QCOMPARE(alone(withMerges(R"([["z", "q"]])")), "invalid-tokenizer");
        QVERIFY_CONTAINS(auditAlone(withMerges(R"([["zig", "zag"]])")).defects.at(0).found, R"(needs the token "zig")");
        QCOMPARE(alone(withMerges("[]")), "");
        QCOMPARE(alone(folderWith("generation_config.json", "{")), "");
    }

    void comparesVocabularies() {
        const Gguf swapped = changed(chatGguf(), [](Gguf& gguf) { gguf["tokens"][40].swap(gguf["tokens"][41]); });
        const Audit audit = auditAgainst(swapped, chatFolder());
        QCOMPARE(summaryOf(audit), "vocabulary: changes-output");
        QVERIFY_CONTAINS(shown(audit.differences[0].own), concat("40 (", displayText(chatGguf()["tokens"][41]), ")"));
        QVERIFY_CONTAINS(shown(audit.differences[0].own), "the first of 2");

        QCOMPARE(against(ggufWithToken(kTurnEnd, "[PAD337]", TokenType::Unused), chatFolder()),
                 "vocabulary: changes-output");
        QCOMPARE(against(ggufWithToken(kSpare, "<|tool|>"), chatFolder()), "vocabulary: intended");
        QCOMPARE(against(ggufWithToken(kSpare + 1, "<video>"), chatFolder()), "vocabulary: unknown");
        QCOMPARE(against(ggufWithToken(kRows, "[PAD340]", TokenType::Unused), chatFolder(), kRows + 1),
                 "vocabulary: intended");
    }

    void anAddedTokenMayTakeAnothersId() {
        const Folder folder = folderWith("tokenizer.json", {{"model", {{"vocab", {{"[UNUSED_1]", kTurnEnd}}}}}});
        QCOMPARE(against(chatGguf(), folder), "");
        QCOMPARE(against(folder, chatGguf()), "");
    }

    void findsAMergeThatTheProbeDoesNotMeet() {
        const Gguf gguf = changed(chatGguf(), [](Gguf& changing) {
            Json& merges = changing["merges"];
            merges.erase(std::ranges::find(merges, Json("aB aB")));
        });
        const Gguf plain = changed(gguf, [](Gguf& changing) { changing["pre"] = "dbrx"; });
        const Audit audit = auditAgainst(plain, ggufWith("pre", "dbrx"));
        QCOMPARE(summaryOf(audit), "token-ids: changes-output");
        QVERIFY_CONTAINS(shown(audit.differences[0].own), "tokenizer.ggml.merges");
        QVERIFY_CONTAINS(shown(audit.differences[0].own), "(aB, aB)");
        // Llama 3 takes a word whole if it can, so that it never needs this merge.
        QCOMPARE(against(gguf, chatFolder()), "");
    }

    void comparesTheTokensAroundAText() {
        const Audit audit = auditAgainst(ggufWith("add_bos_token", false), chatFolder());
        QCOMPARE(summaryOf(audit), "added-tokens: changes-output");
        QCOMPARE(shown(audit.differences[0].own), "model.gguf tokenizer.ggml.add_bos_token: none before a text");
        QCOMPARE(shown(audit.differences[0].reference), "tokenizer.json post_processor: 1 (<s>) before a text");
        QCOMPARE(against(ggufWith("add_eos_token", true), chatFolder()), "added-tokens: changes-output");
        QCOMPARE(against(ggufWith("bos_token_id", 2), chatFolder()), "added-tokens: changes-output");

        // transformers 5 goes by the post-processor alone.
        const Folder bare = folderWith("tokenizer.json", {{"post_processor", nullptr}});
        const Folder flagged = changed(bare, [](Folder& folder) { folder.config()["add_bos_token"] = true; });
        QCOMPARE(against(flagged, chatFolder()), "added-tokens: changes-output");
        QCOMPARE(against(folderWith("tokenizer_config.json", {{"add_bos_token", false}}), chatFolder()), "");
        QCOMPARE(against(chatFolder(), flagged), "added-tokens: intended");
        // The template writes the same BOS.
        QCOMPARE(against(chatGguf(), bare), "added-tokens: intended");
        const Folder plain = changed(bare, [](Folder& folder) { folder.config()["chat_template"] = "<s>{{ text }}"; });
        QVERIFY_CONTAINS(against(chatGguf(), plain), "added-tokens: changes-output");
    }

    void comparesStopTokens() {
        const Audit audit = auditAgainst(ggufWith("eos_token_id", 2), chatFolder());
        QCOMPARE(summaryOf(audit), "stop-tokens: changes-use");
        QCOMPARE(shown(audit.differences[0].own), "model.gguf tokenizer.ggml.eos_token_id: 2 (</s>)");
        QCOMPARE(shown(audit.differences[0].reference), "generation_config.json eos_token_id: 337 (<|done|>)");

        const Gguf withEot = changed(ggufWith("eos_token_id", 2), [](Gguf& gguf) { gguf["eot_token_id"] = kTurnEnd; });
        QCOMPARE(against(withEot, chatFolder()), "stop-tokens: intended");
        const auto stoppingAt = [](const Json& ids) {
            return folderWith("generation_config.json", {{"eos_token_id", ids}});
        };
        QCOMPARE(against(chatGguf(), stoppingAt({0, kTurnEnd})), "stop-tokens: intended");
        QCOMPARE(against(chatGguf(), stoppingAt(0)), "stop-tokens: intended");
        QCOMPARE(against(stoppingAt(2), stoppingAt({2, kTurnEnd})), "stop-tokens: changes-use");
        QCOMPARE(against(stoppingAt(nullptr), chatFolder()), "stop-tokens: changes-use");
        QCOMPARE(against(stoppingAt({2, kTurnEnd}), chatFolder()), "stop-tokens: intended");
        QCOMPARE(against(stoppingAt({40, kTurnEnd}), chatFolder()), "stop-tokens: changes-use");

        const auto configured = [](int id) {
            Folder folder = folderWith("config.json", {{"eos_token_id", id}});
            folder.files.erase("generation_config.json");
            return folder;
        };
        QCOMPARE(against(configured(2), chatFolder()), "stop-tokens: changes-use");
        QCOMPARE(against(configured(kTurnEnd), chatFolder()), "");
    }

    void llamaCppKnowsSomeStopTokensByTheirText() {
        const auto renamed = [](Gguf gguf) {
            gguf.setToken(kTurnEnd, "<|im_end|>");
            gguf.keys["tokenizer.chat_template"] = "{{ text }}<|im_end|>";
            return gguf;
        };
        QCOMPARE(against(renamed(ggufWith("eos_token_id", 2)), renamed(chatGguf())), "stop-tokens: intended");
    }

    void comparesOtherSpecialTokens() {
        QCOMPARE(against(ggufWith("padding_token_id", kSpare), chatFolder()), "special-token: intended");
        QCOMPARE(against(folderWith("tokenizer_config.json", {{"bos_token", "</s>"}}), chatFolder()),
                 "special-token: changes-use");
        QCOMPARE(against(ggufWithToken(kTurnEnd, "<|done|>", TokenType::Normal), chatFolder()),
                 "special-token: changes-output");
        QCOMPARE(against(ggufWithToken(kSpare + 1, "<image>", TokenType::Normal), chatFolder()), "");
    }

    void comparesChatTemplates() {
        const auto withTemplate = [](const Json& value) {
            return folderWith("tokenizer_config.json", {{"chat_template", value}});
        };
        const auto inFile = [&](const std::string& file, const Json& value) {
            return changed(withTemplate(nullptr), [&](Folder& folder) { folder.files[file] = value; });
        };
        QCOMPARE(against(withTemplate(nullptr), chatGguf()), "chat-template: changes-use");
        QCOMPARE(against(chatGguf(), withTemplate(nullptr)), "chat-template: intended");
        QCOMPARE(against(inFile("chat_template.jinja", kTemplate), chatFolder()), "");
        QCOMPARE(against(inFile("chat_template.json", {{"chat_template", kTemplate}}), chatGguf()), "");
        QCOMPARE(against(withTemplate(concat(kTemplate, "\n")), chatFolder()), "chat-template: intended");

        const Folder listed = withTemplate(
            {{{"name", "default"}, {"template", kTemplate}}, {{"name", "tool-use"}, {"template", "{{ tools }}"}}});
        const Gguf withTools =
            changed(chatGguf(), [](Gguf& gguf) { gguf.keys["tokenizer.chat_template.tool_use"] = "{{ tools }}"; });
        QCOMPARE(against(withTools, listed), "");
        QCOMPARE(against(chatGguf(), listed), "chat-template: unknown");

        const std::string start(5000, 'x');
        const Audit audit = auditAgainst(withTemplate(start + "\nnew" + start), withTemplate(start + "\nold" + start));
        QCOMPARE(summaryOf(audit), "chat-template: unknown");
        QVERIFY_CONTAINS(audit.differences[0].own.value, "x\\nnewx");
        QVERIFY_CONTAINS(audit.differences[0].reference.value, "x\\noldx");
        QVERIFY(audit.differences[0].own.value.size() < 100);
    }

    void findsTruncationAndFixedPadding() {
        const auto cutAt = [](int length) {
            return folderWith("tokenizer.json", {{"truncation", {{"max_length", length}}}});
        };
        const auto paddedTo = [](const Json& strategy) {
            return folderWith("tokenizer.json", {{"padding", {{"strategy", strategy}}}});
        };
        const Audit audit = auditAgainst(cutAt(128), chatFolder());
        QCOMPARE(summaryOf(audit), "truncation: changes-use");
        QCOMPARE(shown(audit.differences[0].own), "tokenizer.json truncation.max_length: 128 tokens");
        QCOMPARE(against(cutAt(128), cutAt(512)), "truncation: changes-use");
        QCOMPARE(against(cutAt(128), cutAt(128)), "");
        QCOMPARE(against(chatFolder(), cutAt(128)), "truncation: intended");
        QCOMPARE(against(paddedTo({{"Fixed", 64}}), chatFolder()), "truncation: changes-use");
        QCOMPARE(against(paddedTo("BatchLongest"), chatFolder()), "");
    }

    void weighsAMissingTokenizer() {
        const Folder weights{{{"config.json", {{"model_type", "llama"}}}}};
        const Gguf keyless{{{"general.architecture", "llama"}}};
        QCOMPARE(auditAgainst(weights, weights), Audit());
        QCOMPARE(against(chatFolder(), weights), "");
        QCOMPARE(against(weights, chatFolder()), "tokenizer-files: changes-use");
        QCOMPARE(against(keyless, chatFolder()), "tokenizer-files: changes-use");
        // A bare file of weights, a projector for images, and a model that takes ids.
        QCOMPARE(against(Folder(), chatFolder()), "tokenizer-files: intended");
        QCOMPARE(against(keyless, chatFolder(), std::nullopt), "tokenizer-files: intended");
        QCOMPARE(against(ggufWith("model", "none"), chatFolder()), "tokenizer-files: intended");

        const Folder sentencePiece = changed(chatFolder(), [](Folder& folder) {
            folder.tokenizer() = nullptr;
            folder.files["tokenizer.model"] = "";
        });
        const Audit audit = auditAgainst(sentencePiece, chatFolder());
        QCOMPARE(summaryOf(audit), "");
        QCOMPARE(obstacleOf(audit, AuditCheck::Kind::TokenIds).value().file, "tokenizer.model");
    }

    void canBeStopped() {
        const Sandbox box;
        const std::stop_source source;
        source.request_stop();
        for (const Checkpoint& model : {chatFolder().open(box / "folder"), chatGguf().open(box / "gguf")})
            QVERIFY_THROWS_EXCEPTION(Cancelled, TokenizerProfile(model, source.get_token()));
    }
};

QTEST_GUILESS_MAIN(TestTokenizerAudit)
#include "tst_tokenizer_audit.moc"
