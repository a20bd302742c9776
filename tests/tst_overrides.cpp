#include "engine/overrides/resolver.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

Overrides resolve(const std::string& config, const std::vector<std::string>& names) {
    const Sandbox box;
    writeFile(box / "config.json", R"({"quantization_config":)" + config + "}");
    std::vector<LinearLayer> layers;
    layers.reserve(names.size());
    for (const std::string& name : names)
        layers.push_back({name, true});
    return resolveOverrides(readModelConfig(box / ""), layers);
}

std::vector<int> bitsOf(const Overrides& overrides) {
    std::vector<int> bits;
    bits.reserve(overrides.layers.size());
    for (const LayerOverride& layer : overrides.layers)
        bits.push_back(layer.declared.bits);
    return bits;
}

} // namespace

class TestOverrides : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void extraConfigResolvesAsAutoRoundsLoaderDoes() {
        const auto cases = nlohmann::ordered_json::parse(readFile(fixture("resolver-cases.json")));
        QCOMPARE(cases.at("cases").size(), 60U);
        for (const auto& test : cases.at("cases")) {
            const std::string config = test.at("quantization_config").dump();
            for (const LayerOverride& layer : resolve(config, cases.at("linear_layers")).layers) {
                const DeclaredScheme& ours = layer.declared;
                const auto theirs = test.at("expected").value(layer.layer, nlohmann::ordered_json());
                const bool agrees = theirs.is_null() ? !ours.isQuantized()
                                                     : ours == DeclaredScheme{theirs[0], theirs[1].get<int64_t>(),
                                                                              theirs[2].get<bool>(), theirs[3]};
                QVERIFY2(agrees, concat(layer.layer, ": ", ours.text(), " != ", theirs.dump(), " in ", config).c_str());
            }
        }
    }

    void everyProducersConfigAgreesWithItsBytes() {
        for (const char* name : {"autoround-sym", "autoround-asym", "autoround-gptq", "autoround-gpt2",
                                 "autogptq-desc-act", "gptqmodel-v2"}) {
            const Model model(fixture(name) / "model");
            QVERIFY(model.overrides().layers.size() >= 4);
            QVERIFY2(model.notes().empty(), name);
            for (const LayerOverride& layer : model.overrides().layers)
                QVERIFY2(layer.storedBits && !layer.contradictsStorage(), concat(name, " ", layer.layer).c_str());
        }
    }

    void aContradictionIsFound() {
        const Sandbox box;
        fs::copy(demo("mixed"), box / "m");
        fs::copy(demo("w4/config.json"), box / "m", fs::copy_options::overwrite_existing);
        const Model model(box / "m");
        QCOMPARE(std::ranges::count_if(model.overrides().layers, &LayerOverride::contradictsStorage), 12);
    }

    void dynamicIsAnchoredAndExclusionsComeFirst() {
        const std::vector<std::string> layers{"model.layers.0.k_proj", "model.layers.0.o_proj", "model.layers.1.k_proj",
                                              "lm_head"};
        const std::string rules =
            R"("quant_method":"gptq","bits":4,"dynamic":{"+:.*k_proj":{"bits":8},"o_proj":{"bits":2},"-:.*\\.0\\.k":{}})";
        const Overrides overrides = resolve("{" + rules + "}", layers);
        QCOMPARE(bitsOf(overrides), (std::vector{16, 4, 8, 16}));
        QCOMPARE(overrides.rules[0].matches, 2U);
        QCOMPARE(overrides.rules[0].wins, 1U);
        QCOMPARE(overrides.rules[1].matches, 0U);
        QCOMPARE(
            bitsOf(resolve("{" + rules + R"(,"lm_head":true,"modules_in_block_to_quantize":[["k_proj"]]})", layers)),
            (std::vector{16, 16, 8, 4}));
    }

    void badPatternsAreReportedOnTheirRule() {
        const Overrides overrides = resolve(
            R"({"quant_method":"auto-round","bits":4,"extra_config":{"*":{"bits":8},"(a+)+$":{"bits":8},"b":{"bits":2}}})",
            {"layers.0." + std::string(60, 'a') + "b"});
        QVERIFY_CONTAINS(overrides.rules[0].problem, "invalid pattern");
        QVERIFY_CONTAINS(overrides.rules[1].problem, "backtracks without end");
        QCOMPARE(bitsOf(overrides), std::vector{2});
    }

    void numbersMayBeQuoted() {
        const Overrides overrides =
            resolve(R"({"quant_method":"auto-round","bits":"4","group_size":"-1"})", {"layers.0.a"});
        QCOMPARE(overrides.layers.at(0).declared.text(), "4-bit, per channel, symmetric");
    }

    void patternsReadAsInPython() {
        QVERIFY(Pattern("^a{,2}b").matches("aab"));
        QVERIFY(Pattern(R"(\u0041\Z)").matches("xA"));
        QVERIFY(!Pattern(R"(a\Z)").matches("a\n"));
        QVERIFY(!Pattern("[[:alpha:]]").matches("b"));
        QVERIFY(Pattern(R"((?P<n>\d)\.(?<!x))").matches("1."));
        QVERIFY(!Pattern("(?<n>a)").problem().empty());
        QVERIFY(!Pattern(R"(\p{L})").problem().empty());
    }
};

QTEST_GUILESS_MAIN(TestOverrides)
#include "tst_overrides.moc"
