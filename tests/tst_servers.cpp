#include "engine/overrides/resolver.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;
using OrderedJson = nlohmann::ordered_json;

namespace {

Overrides resolve(const std::string& config, std::vector<LinearLayer> layers) {
    std::ranges::sort(layers, naturalLess, &LinearLayer::name);
    return resolveOverrides(configOfText(config, "config.json"), {.linear = std::move(layers)});
}

LayerOverride layerNamed(const Overrides& overrides, const std::string& name) {
    return overrides.layers.at(static_cast<size_t>(std::ranges::find(overrides.layers, name, &LayerOverride::layer) -
                                                   overrides.layers.begin()));
}

/// What make_server_cases.py wrote.
OrderedJson serverCases() {
    const QString path = qEnvironmentVariable("SERVER_CASES", asQString(fixture("server-cases.json")));
    return OrderedJson::parse(readFile(path.toStdString()));
}

/// The modules whose places are in `plain` are stored unquantized.
std::vector<LinearLayer> layersOf(const OrderedJson& modules, const std::vector<size_t>& plain) {
    std::vector<LinearLayer> layers;
    for (size_t place = 0; place < modules.size(); ++place) {
        for (const std::string name : modules[place])
            layers.push_back({name, !std::ranges::contains(plain, place)});
    }
    return layers;
}

/// In the form of the server's recorded answers. For some methods they say only whether the module is quantized.
OrderedJson answerOf(const LayerOverride& layer, Server server, bool withScheme) {
    const auto reading = std::ranges::find(layer.readings, server, &ServerReading::server);
    const std::optional<DeclaredScheme> scheme = reading == layer.readings.end() ? layer.declared : reading->scheme;
    if (!scheme)
        return "stops";
    if (!scheme->isQuantized())
        return "plain";
    if (!withScheme)
        return "quantized";
    return {scheme->bits, scheme->groupSize.value(), scheme->symmetric.value()};
}

/// The first thing that the audit has to say of a packed model with these layers in its block 0, and a head.
QString troubleOf(const std::string& config, const std::vector<std::string>& kinds) {
    std::vector<LinearLayer> layers{{"lm_head", contains(config, "lm_head")}};
    for (const std::string& kind : kinds)
        layers.push_back({"model.layers.0." + kind, true});
    const Overrides overrides = resolve(config, layers);
    if (!overrides.refusals.empty())
        return qs(overrides.refusals.front().text());
    const auto first = std::ranges::find_if(overrides.layers, &LayerOverride::troublesServers);
    return first == overrides.layers.end() ? "" : qs(first->serversText());
}

std::string autoRound(std::string_view rules) {
    return concat(R"({"quant_method":"auto-round","bits":4,"extra_config":{)", rules, "}}");
}

std::string gptq(std::string_view settings) {
    return concat(R"({"quant_method":"gptq","bits":4,)", settings, "}");
}

} // namespace

class TestServers : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theAuditAgreesWithTheServersOwnCode() {
        const OrderedJson all = serverCases();
        const OrderedJson& modules = all.at("modules");
        size_t compared = 0;
        size_t disagreements = 0; // of a server with the config's own loader
        for (const OrderedJson& test : all.at("cases")) {
            const std::string config = test.at("quantization_config").dump();
            const std::vector<size_t> plain = test.at("plain");
            const Overrides overrides = resolve(config, layersOf(modules, plain));
            const bool withScheme = overrides.method != "fp8" && overrides.method != "modelopt";
            for (const Server server : {Server::Vllm, Server::Sglang}) {
                const OrderedJson& theirs = test.at(serverName(server));
                const bool refuses = std::ranges::contains(overrides.refusals, server, &Refusal::server);
                QVERIFY2(refuses == theirs.is_null(), concat(serverName(server), " and ", config).c_str());
                for (size_t place = 0; place < theirs.size(); ++place) {
                    const LayerOverride layer = layerNamed(overrides, modules[place][0]);
                    // Such a group cannot load, whatever the server makes of it; and a plain head is not audited.
                    if (!layer.fusedConflict.empty() ||
                        (layer.layer == "lm_head" && std::ranges::contains(plain, place)))
                        continue;
                    const OrderedJson ours = answerOf(layer, server, withScheme);
                    QVERIFY2(ours == theirs[place], concat(serverName(server), ", ", layer.layer, ": ", ours.dump(),
                                                           " != ", theirs[place].dump(), " in ", config)
                                                        .c_str());
                    ++compared;
                    disagreements += layer.textOf(server).empty() ? 0 : 1;
                }
            }
        }
        qInfo("%zu answers, of which %zu differ from the config's own loader", compared, disagreements);
        QVERIFY(compared > 1000 && disagreements > 100);
    }

    void exclusionsResolveAsTransformersDoes() {
        const OrderedJson all = serverCases();
        const OrderedJson& modules = all.at("modules");
        size_t skipped = 0;
        for (const OrderedJson& test : all.at("cases")) {
            const std::string config = test.at("quantization_config").dump();
            const OrderedJson converts = test.value("transformers_converts", OrderedJson::array());
            const Overrides overrides = resolve(config, layersOf(modules, {}));
            for (size_t place = 0; place < converts.size(); ++place) {
                for (size_t member = 0; member < modules[place].size(); ++member) {
                    const LayerOverride layer = layerNamed(overrides, modules[place][member]);
                    QVERIFY2(layer.declared.isQuantized() == converts[place][member].get<bool>(),
                             concat(layer.layer, " in ", config).c_str());
                    skipped += layer.declared.isQuantized() ? 0 : 1;
                }
            }
        }
        QVERIFY(skipped > 50);
    }

    void serversMayReadOtherwise_data() {
        QTest::addColumn<QString>("trouble");
        const auto row = [](const std::string& config, const char* trouble) {
            QTest::newRow(config.c_str()) << trouble;
        };
        row(autoRound(R"(".*down_proj.*":{"bits":8},".*experts.*":{"bits":8})"), "");
        row(autoRound(R"("o_proj":{"bits":8})"), "SGLang: 4-bit, group 128, symmetric");
        row(autoRound(R"("layers\\.0\\.self_attn\\.o_proj":{"bits":8})"), "");
        row(autoRound(R"("lm_head":{"bits":8})"), "");
        row(autoRound(R"("model.layers.0.self_attn.o_proj":{"group_size":32})"), "vLLM: unquantized");
        row(autoRound(R"("model.layers.0.mlp.experts.0.down_proj":{"bits":8})"), "vLLM: 4-bit, group 128, symmetric");
        row(autoRound(R"(".*experts\\.\\d+\\..*":{"bits":8})"), "vLLM and SGLang: 4-bit, group 128, symmetric");
        row(autoRound(R"(".*k_proj":{"bits":8})"),
            "vLLM and SGLang refuse its fused group: k_proj is 8-bit g128, but q_proj is 4-bit g128");
        row(autoRound(R"(".*o_proj":{"sym":false})"), "vLLM refuses the scheme 4-bit, group 128, asymmetric");
        row(autoRound(R"(".*o_proj":{"bits":3,"sym":false})"), "");
        row(gptq(R"("dynamic":{"+:.*\\.(q|k|v)_proj":{"bits":8}})"), "vLLM: 4-bit, group 128, symmetric");
        row(gptq(R"("dynamic":{"+:.*o_proj":{"bits":2}})"), "vLLM refuses the scheme 2-bit, group 128, symmetric");
        row(gptq(R"("desc_act":true)"), "vLLM refuses inputs that are reordered by desc_act");
        row(gptq(R"("desc_act":true,"group_size":-1)"), "");
        row(R"({"quant_method":"compressed-tensors","config_groups":{"b":{"targets":["re:.*"],"weights":{"num_bits":4}},)"
            R"("a":{"targets":["model.layers.0.self_attn.o_proj"],"weights":{"num_bits":8}}}})",
            "vLLM and SGLang: 4-bit, symmetric");
        row(R"({"quant_method":"modelopt","quant_algo":"W4A8_AWQ"})", "vLLM refuses the algorithm W4A8_AWQ");
    }
    void serversMayReadOtherwise() {
        QFETCH(const QString, trouble);
        QCOMPARE(troubleOf(QTest::currentDataTag(),
                           {"self_attn.q_proj", "self_attn.k_proj", "self_attn.o_proj", "mlp.experts.0.down_proj"}),
                 trouble);
    }

    void fusedGroupsAreThoseOfTheServersModels_data() {
        QTest::addColumn<QString>("other");
        QTest::addColumn<bool>("areFused");
        QTest::newRow("self_attn.q_a_proj") << "self_attn.kv_a_proj_with_mqa" << true;
        QTest::newRow("feed_forward.w1") << "feed_forward.w3" << true;
        QTest::newRow("attn.wq_a") << "attn.wkv" << true;
        QTest::newRow("attn.compressor.wkv") << "attn.compressor.wgate" << true;
        QTest::newRow("attention.self.query") << "attention.self.value" << true;
        QTest::newRow("feed_forward.w2") << "feed_forward.w3" << false;
        QTest::newRow("attention.key") << "attention.value" << false; // RWKV's
        QTest::newRow("self_attn.indexer.wk") << "self_attn.indexer.weights_proj" << false;
    }
    void fusedGroupsAreThoseOfTheServersModels() {
        QFETCH(const QString, other);
        QFETCH(const bool, areFused);
        const std::string kind = QTest::currentDataTag();
        const QString trouble =
            troubleOf(autoRound(concat(R"("model.layers.0.)", kind, R"(":{"bits":8})")), {kind, other.toStdString()});
        QCOMPARE(trouble.contains("refuse its fused group"), areFused);
        QCOMPARE(trouble.isEmpty(), !areFused);
    }

    void anotherReadingIsAWarningAndARefusalANote() {
        const Sandbox box;
        fs::copy(demo("mixed"), box / "m");
        QVERIFY(check({box / "m"}).findings.empty());
        // The same layers by a pattern that SGLang, which matches whole names, does not find.
        auto config = nlohmann::json::parse(readFile(box / "m/config.json"));
        nlohmann::json& entries = config["quantization_config"]["extra_config"];
        nlohmann::json patterns;
        for (const auto& [key, entry] : entries.items()) {
            if (!contains(key, "*"))
                patterns[key.substr(key.find("ayers")) + "$"] = entry;
        }
        entries = patterns;
        writeFile(box / "m/config.json", config.dump());
        fs::remove(box / "m/quantization_config.json");
        const std::vector<Finding> misread = check({box / "m"}).findings;
        QCOMPARE(misread.size(), 1U);
        QVERIFY(misread[0].code == FindingCode::ServerMismatch && misread[0].severity == Severity::Warning);
        QCOMPARE(misread[0].tensors.size(), 12U);
        QVERIFY_CONTAINS(misread[0].seen, "SGLang: 4-bit");

        const std::vector<Finding> refused = check({fixture("autogptq-desc-act/model")}).findings;
        QCOMPARE(refused.size(), 1U);
        QVERIFY(refused[0].code == FindingCode::ServerMismatch && refused[0].severity == Severity::Info);
        QVERIFY_CONTAINS(refused[0].seen, "vLLM refuses inputs that are reordered by desc_act");
    }
};

QTEST_GUILESS_MAIN(TestServers)
#include "tst_servers.moc"
