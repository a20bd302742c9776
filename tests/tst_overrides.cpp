#include "engine/figures/layer_map.h"
#include "engine/overrides/families.h"
#include "engine/overrides/resolver.h"
#include "engine/report/import/import.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

Overrides resolve(const std::string& config, const std::vector<std::string>& names) {
    Modules modules{.others = {"model.embed_tokens", "model.layers.0.mlp.gate"}};
    for (const std::string& name : names)
        modules.linear.push_back({name, true});
    return resolveOverrides(configOfText(config, "config.json"), modules);
}

/// With `rules` in extra_config, for the q, k, down and gate of blocks 0, 1 and 10, and a head.
Overrides resolveRules(const std::string& rules) {
    std::vector<std::string> names{"lm_head"};
    for (const char* block : {"0", "1", "10"}) {
        for (const char* kind : {"self_attn.q_proj", "self_attn.k_proj", "mlp.down_proj", "mlp.gate_proj"})
            names.push_back(concat("model.layers.", block, ".", kind));
    }
    return resolve(R"({"quant_method":"auto-round","bits":4,"extra_config":{)" + rules + "}}", names);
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
    void aNullSettingIsTheDefaultOne() {
        QCOMPARE(bitsOf(resolveRules(R"("model.layers.0.self_attn.q_proj":{"bits":null,"group_size":32})")),
                 bitsOf(resolveRules("")));
    }

    void extraConfigResolvesAsAutoRoundsLoaderDoes() {
        const QString path = qEnvironmentVariable("RESOLVER_CASES", asQString(fixture("resolver-cases.json")));
        const auto cases = nlohmann::ordered_json::parse(readFile(path.toStdString()));
        QVERIFY(cases.at("cases").size() >= 60);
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
        for (const auto& entry : fs::directory_iterator(fixture(""))) {
            if (!fs::exists(entry.path() / "case.json"))
                continue;
            const Model model(entry.path() / "model");
            const std::string name = entry.path().filename();
            QVERIFY2(model.notes().empty() && model.overrides()->dialect != Dialect::None, name.c_str());
            for (const LayerOverride& layer : model.overrides()->layers)
                QVERIFY2(layer.storedBits && !layer.contradictsStorage(), concat(name, " ", layer.layer).c_str());
        }
    }

    void rulesGetAVerdict_data() {
        QTest::addColumn<QString>("verdict");
        const auto row = [](const char* rules, const char* verdict) { QTest::newRow(rules) << verdict; };
        row(R"("down_proj":{"bits":8})", "fine ");
        row(R"("layers\\.1\\.":{"bits":8})", "fine ");
        row(R"("layers.\\d+.mlp":{"bits":8})", "fine ");
        row(R"x("layers.(1|2)0":{"bits":8})x", "fine ");
        row(R"("layers.1":{"bits":8})", "overreaching it also takes model.layers.10.self_attn.q_proj and 3 more");
        row(R"(".*layers.[0-1].*down":{"bits":8})", "overreaching it also takes model.layers.10.mlp.down_proj");
        row(R"("mlp.gate":{"bits":16})", "overreaching it also takes model.layers.0.mlp.gate_proj and 2 more");
        row(R"("mlp":{"bits":2},"down_proj":{"bits":8})", "shadowed mlp comes first");
        row(R"("dowm_proj":{"bits":16})", "dead it matches no linear layer");
        row(R"("embed_tokens":{"bits":8})", "dead it matches no linear layer");
        for (const char* harmless :
             {R"("embed_tokens":{"bits":16})", R"(".*visual.*":{"bits":16})", R"("lm_head":{"bits":16})"})
            row(harmless, "harmless what it names stays unquantized anyway");
    }
    void rulesGetAVerdict() {
        QFETCH(const QString, verdict);
        const Rule last = resolveRules(QTest::currentDataTag()).rules.back();
        QCOMPARE(qs(concat(kVerdictNames.at(static_cast<size_t>(last.verdict)), " ", last.remark)), verdict);
    }

    void namesFoldIntoFamiliesThatKnowTheirCost() {
        const Model model(demo("mixed"));
        int64_t cost = 0;
        for (const RuleFamily& family : familiesOf(*model.overrides()))
            cost += family.total.costBytes.value_or(0);
        QCOMPARE(cost,
                 static_cast<int64_t>(describeModel(model).storedBytes - describeModel(Model(demo("w4"))).storedBytes));
        const Overrides names =
            resolveRules(R"("model.layers.0.mlp.down_proj":{"bits":8},"model.layers.1.mlp.down_proj":{"bits":8},
            "model.layers.10.mlp.down_proj":{"bits":8},"model.layers.1.mlp.gate_proj":{"bits":2},".*gate.*":{"bits":2},"mlp":{"bits":3})");
        const std::vector<RuleFamily> families = familiesOf(names);
        QCOMPARE(families.size(), 3U);
        QCOMPARE(families[0].total.key, "model.layers.{0-1,10}.mlp.down_proj");
        QCOMPARE(concat(families[1].total.key, " ", families[1].total.wins), ".*gate.* 3");
        QCOMPARE(names.layers.back().losers, std::vector<size_t>{5});
    }

    void aConfigAloneKnowsOnlyWhatItNames() {
        const Sandbox box;
        writeFile(box / "quantization_config.json", R"({"quant_method":"auto-round","bits":4,"extra_config":{
            "model.layers.2.mlp.down_proj":{"bits":8},".*down_proj.*":{"bits":8},"k_proj":{"bits":2},".*mtp.*":{"bits":16}}})");
        QVERIFY(isImportable(box / "quantization_config.json") && !isImportable(demo("w4/config.json")));
        const Overrides overrides = *importFile(box / "quantization_config.json").candidates.at(0).overrides;
        QCOMPARE(overrides.layers.size(), 1U);
        QCOMPARE(overrides.rules.at(2).verdict, Verdict::Unknown);
        QCOMPARE(overrides.rules.at(3).verdict, Verdict::Harmless);
        const Figure figure = overridesFigure(mapOf(overrides), overrides, "");
        const std::vector<GridCell>& cells = figure.panels.at(0).grid;
        QVERIFY(cells.size() == 3 && cells[0].state == CellState::Unknown);
        QCOMPARE(figure.scale.value().types.at(static_cast<size_t>(cells[2].value)).bits, 8);
    }

    void compressedTensorsTakesIgnoredThenNamesThenPatternsThenClasses() {
        const Overrides overrides =
            resolve(R"({"quant_method":"compressed-tensors","ignore":["re:.*[.]c$","visual.e"],"config_groups":{
            "0":{"targets":["Linear"],"weights":{"num_bits":4}},"1":{"targets":["re:l[.]0"],"weights":{"num_bits":8}},
            "2":{"targets":["l.0.b"],"weights":{"num_bits":2}}}})",
                    {"l.0.a", "l.0.b", "l.0.c", "l.1.d", "model.visual.e"});
        QCOMPARE(bitsOf(overrides), (std::vector{8, 2, 16, 4, 16}));
    }

    void aContradictionIsFound() {
        const Sandbox box;
        fs::copy(demo("mixed"), box / "m");
        fs::copy(demo("w4/config.json"), box / "m", fs::copy_options::overwrite_existing);
        const Model model(box / "m");
        QCOMPARE(std::ranges::count_if(model.overrides()->layers, &LayerOverride::contradictsStorage), 12);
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

    void mixtralsExpertsAreListedUnderTransformersNames() {
        const Overrides overrides = resolve(
            R"({"quant_method":"auto-round","bits":4,"extra_config":{"model.layers.0.mlp.experts.0.down_proj":{"bits":8}}})",
            {"model.layers.0.block_sparse_moe.experts.0.w1", "model.layers.0.block_sparse_moe.experts.0.w2"});
        QCOMPARE(bitsOf(overrides), (std::vector{4, 8}));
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
