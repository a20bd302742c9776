#include "engine/planner/plan_export.h"
#include "engine/planner/plan_saving.h"
#include "engine/planner/plan_text.h"
#include "engine/planner/simulation.h"
#include "engine/planner/stock_mixes.h"
#include "engine/planner/suggestion.h"
#include "engine/run/input.h"
#include "tests/support/answers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

/// By the table of kinds.
PlanSpacePtr simulate(const fs::path& model, Quantizer quantizer, const fs::path& importance = {}) {
    PlanSpace outline(std::make_shared<Model>(model), quantizer,
                      importance.empty() ? nullptr : std::make_shared<ImportanceFile>(importance));
    return Simulation(std::move(outline), std::nullopt, 2).run();
}

PlanSpacePtr measure(const fs::path& model, Quantizer quantizer, ScoringRequest request = {.usesCache = false}) {
    return Simulation(PlanSpace(std::make_shared<Model>(model), quantizer), std::move(request), 2).run();
}

Plan suggest(const PlanSpace& space, const Plan& start, uint64_t bytes) {
    return Suggester(space, start, ~0U, bytes).best();
}

size_t layerNamed(const PlanSpace& space, std::string_view pattern) {
    return layersMatching(space, pattern).at(0);
}

/// auto-round's quant_tensor_sym and quant_tensor_asym, in double.
double roundingError(std::span<const float> weights, int bits, size_t group, bool isSymmetric) {
    const double half = 1 << (bits - 1);
    double error = 0;
    for (; !weights.empty(); weights = weights.subspan(group)) {
        const double low = std::min(0.0F, std::ranges::min(weights.first(group)));
        const double high = std::max(0.0F, std::ranges::max(weights.first(group)));
        const double scale = isSymmetric ? (high < -low ? -low : -high) / half : (high - low) / (2 * half - 1);
        const double zero = isSymmetric ? half : std::nearbyint(-low / scale);
        for (const double weight : weights.first(group))
            error += std::pow(
                scale * (std::clamp(std::nearbyint(weight / scale) + zero, 0.0, 2 * half - 1) - zero) - weight, 2);
    }
    return error;
}

} // namespace

class TestPlanner : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void roundingMatchesPlainLoopsOnEveryTarget() {
        const Sandbox box;
        constexpr Extent kExtent{2080, 384};
        const std::vector<float> weights = randomWeights(kExtent, 1);
        ModelFile().addBf16("layers.0.mlp.up_proj.weight", {kExtent.rows, kExtent.cols}, weights).save(box / "m");
        for (const Quantizer quantizer : {Quantizer::AutoRound, Quantizer::AutoRoundAsymmetric}) {
            std::vector<double> expected;
            for (const PlanType& type : typesOf(quantizer)) {
                const auto group = static_cast<size_t>(type.rounding.group > 0 ? type.rounding.group : kExtent.cols);
                expected.push_back(
                    type.isQuantized()
                        ? roundingError(weights, type.bits, group, quantizer == Quantizer::AutoRound || type.bits == 8)
                        : 0);
            }
            for (const std::string& target : simdTargets()) {
                selectSimdTarget(target);
                const PlanSpacePtr space = simulate(box / "m", quantizer);
                for (size_t type = 0; type < expected.size(); ++type)
                    QVERIFY_CLOSE(space->layers.at(0).squaredErrors[type], expected[type], 1e-3 * expected[type]);
            }
            selectSimdTarget("");
        }
    }

    void predictionsMatchWhatLlamaQuantizeMade() {
        const Report report = analyse({fixture("gguf/llama"), fixture("gguf/llama-Q4_K_M.gguf")});
        const PlanSpacePtr space = simulate(fixture("gguf/llama"), Quantizer::LlamaCpp, fixture("gguf/imatrix.gguf"));
        const Plan plan = planOfCandidate(*space, report, kFirstCandidate);
        QVERIFY(stockMixNamed(*space, "q4_k_m").value().plan == plan);
        QVERIFY(planCommand(*space, plan, "types.txt").ends_with("planned.gguf Q4_K_M"));
        const Measurements measured(*space, report);
        QCOMPARE(estimatePlan(*space, plan, measured).measuredLayers, space->layers.size());
        for (size_t i = 0; i < space->layers.size(); ++i) {
            const Entry& entry = recordNamed(report, space->layers[i].name + ".weight").candidates[0];
            const Estimate simulated = estimateLayer(*space, i, plan.choices[i].type);
            QCOMPARE(simulated.bytes, entry.storage->bytes);
            QVERIFY_CLOSE(std::sqrt(entry.sums.value().squaredError / simulated.squaredError), 1.0, 0.02);
            QCOMPARE(estimateLayer(*space, i, plan.choices[i].type, measured).squaredError, entry.sums->squaredError);
        }
        QVERIFY_CONTAINS(planFile(*space, plan), "^blk\\.0\\.attn_v\\.weight$=q6_k\n");
    }

    void theSizeOfAnAutoRoundModelIsPredicted() {
        const Report report = analyse({demo("original"), demo("mixed")});
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRound);
        const auto size = static_cast<double>(fs::file_size(demo("mixed/model.safetensors")));
        QVERIFY_CLOSE(static_cast<double>(estimatePlan(*space, planOfCandidate(*space, report, kFirstCandidate)).bytes),
                      size, 0.005 * size);
    }

    void suggestionsFitKeepPinsAndGroupsAndBeatOneType() {
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRound);
        Plan start = uniformPlan(*space, typeNamed(space->quantizer, "w4g64"));
        const Estimate uniform = estimatePlan(*space, start);
        QVERIFY(estimatePlan(*space, suggest(*space, start, uniform.bytes)).damage < uniform.damage);
        const TypeId wide = typeNamed(space->quantizer, "W8G32");
        setType(*space, layersMatching(*space, R"(\.2\.self_attn\.k_proj)"), wide, start);

        double damage = HUGE_VAL;
        for (uint64_t bytes = uniform.bytes * 9 / 10; bytes < 2 * uniform.bytes; bytes += uniform.bytes / 10) {
            const Plan plan = suggest(*space, start, bytes);
            const Estimate estimate = estimatePlan(*space, plan);
            QVERIFY(estimate.bytes <= bytes && estimate.bytes > bytes * 98 / 100);
            QVERIFY(estimate.damage < std::exchange(damage, estimate.damage));
            QCOMPARE(plan.choices[layerNamed(*space, R"(\.2\.self_attn\.q_proj)")].type, wide);
            QCOMPARE(plan.choices[layerNamed(*space, "lm_head")].type, space->unquantized());
            QCOMPARE(std::ranges::count(splitGroups(*space, plan), true), 0);
        }
        const uint64_t least = Suggester(*space, start, ~0U, 0).curve().front().bytes;
        QVERIFY_CONTAINS(errorOf([&] { suggest(*space, start, least - 1); }), concat("(", least, " bytes)"));
        QCOMPARE(estimatePlan(*space, suggest(*space, start, least)).bytes, least);
    }

    void oneLargeStepIsWeighedAgainstAllTheSmallOnes() {
        // By gain per byte the small steps come first, and then leave no room for the large one, which is worth more.
        PlanSpace space(std::make_shared<Model>(demo("original")), Quantizer::LlamaCpp);
        space.measuredOn.emplace();
        const TypeId low = typeNamed(space.quantizer, "Q4_0");
        const TypeId high = typeNamed(space.quantizer, "Q8_0");
        for (PlanLayer& layer : space.layers) {
            layer.bytes[low] = 10;
            layer.bytes[high] = layer.isHead ? 1010 : 20;
            layer.damage[low] = layer.isHead ? 90 : 1;
        }
        const Plan start = uniformPlan(space, low);
        const uint64_t budget = estimatePlan(space, start).bytes + 1100;
        const Plan plan = Suggester(space, start, only(low) | only(high), budget).best();
        QCOMPARE(plan.choices[layerNamed(space, "lm_head")].type, high);
        QCOMPARE(estimatePlan(space, plan).bytes, budget);
    }

    void measuredDamageIsAboutTheDivergenceThatRoundingCauses() {
        const PlanSpacePtr space =
            measure(demo("original"), Quantizer::AutoRound,
                    {.text = std::make_shared<ScoringText>(ScoringText::usualFor(Model(demo("original")).checkpoint())),
                     .usesCache = false});
        const Plan plan = planOfCandidate(*space, analyse({demo("original"), demo("w4")}), kFirstCandidate);
        const Control control =
            outputErrorsOf({demo("original"), demo("w4")}, {.runsControls = true}).at(0).control.value();
        QVERIFY_CLOSE(std::log(estimatePlan(*space, plan).damage / control.divergence), 0.0, std::log(2));
    }

    void aPlanIsMeasuredOnOtherTextThanItIsScoredWith() {
        const PlanSpacePtr space = measure(demo("original"), Quantizer::AutoRound);
        QVERIFY(space->measuredOn.value().id != outputErrorsOf({demo("original"), demo("w4")}, {}).at(0).text.id);
        QVERIFY_CONTAINS(describePlan(*space, uniformPlan(*space, usualType(*space)), {}),
                         "estimated from 2048 tokens of the built-in planning text");
    }

    void anExpertThatNoTokenReachedIsNotTakenToBeHarmless() {
        const Sandbox box;
        writeFile(box / "ids.txt", "5 5 5 5\n");
        const PlanSpacePtr space = measure(fixture("qwen3-moe"), Quantizer::AutoRound, onTokenIds(box / "ids.txt"));
        QVERIFY_CONTAINS(join(space->notes, ""), "no token reached");
        for (const size_t layer : layersMatching(*space, "experts"))
            QVERIFY(space->layers[layer].damage[usualType(*space)] > 0);
    }

    void whatCannotBeRunIsPlannedByTheTableAndKeepsItsHead() {
        const PlanSpacePtr space = measure(fixture("gguf/llama"), Quantizer::LlamaCpp);
        QVERIFY(!space->measuredOn);
        QVERIFY_CONTAINS(join(space->notes, ""), "cannot be run (it has no tokenizer");
        for (const NamedPlan& mix : stockMixes(*space)) {
            const Plan plan = suggest(*space, mix.plan, estimatePlan(*space, mix.plan).bytes);
            for (const size_t layer : layersMatching(*space, "lm_head|embed"))
                QVERIFY(estimateLayer(*space, layer, plan.choices[layer].type).bytes >=
                        estimateLayer(*space, layer, mix.plan.choices[layer].type).bytes);
        }
    }

    void theImportanceMatrixIsCompletedForTheHeadAndTheEmbedding() {
        const Sandbox box;
        writeFile(box / "ids.txt", "5 6 7 8 9 1 2 3 4 5 6 7\n");
        const auto given = std::make_shared<ImportanceFile>(fixture("gguf/imatrix.gguf"));
        PlanSpace outline(std::make_shared<Model>(fixture("gguf/llama")), Quantizer::LlamaCpp, given);
        const PlanSpacePtr space = Simulation(std::move(outline), onTokenIds(box / "ids.txt"), 2).run();
        const NamedPlan stock = stockMixNamed(*space, "Q4_K_M").value();
        QVERIFY(estimatePlan(*space, stock.plan).damage < estimatePlan(*space, stock).damage);

        for (const OutputFile& file : planFiles(space, stock.plan, box / "types.txt"))
            writeOutput(file, {});
        QVERIFY_CONTAINS(planCommand(*space, stock.plan, box / "types.txt"), "types.imatrix.dat --tensor-type-file");
        const ImportanceFile written(box / "types.imatrix.dat");
        const PlanLayer& embedding = space->layers[layerNamed(*space, "embed")];
        const int64_t width = embedding.tensors.front().extent.cols;
        QVERIFY(written.read("token_embd.weight", {}, width) == embedding.addedImportance &&
                !embedding.addedImportance.empty());
        const std::vector<float> kept = written.read("blk.0.attn_q.weight", {}, width);
        QVERIFY(kept == given->read("blk.0.attn_q.weight", {}, width) && !kept.empty());
    }

    void llamaCppsOwnRulesSayWhatIsPlanned() {
        const Sandbox box;
        const std::string zeros(size_t{4} * 2 * 64 * 64, '\0');
        GgufFile file;
        file.addText("general.architecture", "lfm2");
        for (const char* name : {"shortconv.in_proj", "shortconv.conv", "attn_k_b", "indexer.attn_k", "indexer.k_proj"})
            file.addTensor(concat("blk.0.", name, ".weight"), {2, 64, 64}, 0, zeros);
        const PlanSpace space(std::make_shared<Model>(file.save(box / "m.gguf")), Quantizer::LlamaCpp);
        QCOMPARE(qs(join(space.names(), " ")), "blk.0.attn_k_b blk.0.indexer.attn_k blk.0.shortconv.in_proj");
        QCOMPARE(space.layers[0].bytes[typeNamed(space.quantizer, "Q4_0")], 2U * 64 * 2 * 18);
        QVERIFY(!holds(space.layers[0].possible, typeNamed(space.quantizer, "IQ2_XS")));

        ModelFile().addZeros("model.layers.0.conv.in_proj.weight", {64, 64}).save(box / "folder");
        QVERIFY_CONTAINS(errorOf([&] { simulate(box / "folder", Quantizer::LlamaCpp); }),
                         "plan from the converted GGUF");
    }

    void expertsAreNamedAsTransformersNamesThem() {
        const Sandbox box;
        ModelFile().addZeros("model.layers.0.block_sparse_moe.experts.3.w2.weight", {64, 64}).save(box / "m");
        QCOMPARE(qs(simulate(box / "m", Quantizer::AutoRound)->layers.at(0).targets.at(0)),
                 "model.layers.0.mlp.experts.3.down_proj");
    }

    void aUsualSuggestionNeedsNoEditingForVllm() {
        for (const Quantizer quantizer : {Quantizer::AutoRound, Quantizer::AutoRoundAsymmetric}) {
            const PlanSpacePtr space = simulate(demo("original"), quantizer);
            const Plan start = uniformPlan(*space, usualType(*space));
            for (const char* budget : {"5.5", "6", "9"}) {
                const Plan plan = Suggester(*space, start, usualTypes(*space, start), budgetOf(*space, budget)).best();
                QVERIFY(!contains(describePlan(*space, plan, {}), "vLLM"));
            }
        }
    }

    void eightBitsAreNeverAskedToBeAsymmetric() {
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRoundAsymmetric);
        Plan plan = uniformPlan(*space, typeNamed(space->quantizer, "W8G64"));
        QVERIFY(!contains(planCommand(*space, plan, "p"), "--asym"));
        setType(*space, layersMatching(*space, "o_proj"), typeNamed(space->quantizer, "W4G64"), plan);
        QVERIFY_CONTAINS(planCommand(*space, plan, "p"), "--bits 4 --group_size 64 --asym");
        QVERIFY_CONTAINS(describePlan(*space, plan, {}), "load an asymmetric result only if");
    }

    void everyExportReopensAsItsPlan() {
        const Sandbox box;
        for (const std::string_view name : kQuantizerNames) {
            const PlanSpacePtr space = simulate(demo("original"), quantizerNamed(name));
            const Plan start = uniformPlan(*space, usualType(*space));
            Plan plan = suggest(*space, start, budgetOf(*space, "7"));
            plan.choices[layerNamed(*space, "o_proj")].type = space->unquantized();
            const std::string text = planFile(*space, plan);
            for (const std::string& saved : {text, "\xEF\xBB\xBF" + qs(text).replace("\n", "\r\n").toStdString()}) {
                writeFile(box / planFileName(space->quantizer), saved);
                const RestoredPlan restored =
                    restorePlan(*space, std::get<SavedPlan>(openInput(box / planFileName(space->quantizer))), start);
                QVERIFY2(restored.plan == plan && restored.remark.empty(), name.data());
            }
        }
    }

    void onlyWhatTheQuantizerCanDoIsPlanned() {
        const auto namesOf = [](const char* model, Quantizer quantizer) {
            return qs(join(PlanSpace(std::make_shared<Model>(fixture(model)), quantizer).names(), " "));
        };
        QCOMPARE(namesOf("gpt2", Quantizer::AutoRound), "h.0.attn.c_attn h.0.attn.c_proj h.0.mlp.c_fc h.0.mlp.c_proj");
        QVERIFY_CONTAINS(namesOf("gpt2", Quantizer::LlamaCpp), "c_proj wte");
        const PlanSpacePtr space = simulate(fixture("gpt2"), Quantizer::AutoRound);
        Plan plan = uniformPlan(*space, space->unquantized());
        // Its layers are stored transposed, and c_proj has 96 inputs.
        QCOMPARE(setType(*space, layersMatching(*space, "mlp"), typeNamed(space->quantizer, "W4G64"), plan), 1U);
        QCOMPARE(qs(space->types()[plan.choices[layerNamed(*space, "mlp.c_proj")].type].name), "W4G32");
        QVERIFY_CONTAINS(errorOf([] { simulate(demo("w4"), Quantizer::AutoRound); }), "plan from the original");
    }

    void expertsShareOneType() {
        const fs::path model = fixture("qwen3-moe");
        const PlanSpacePtr banks = simulate(model, Quantizer::LlamaCpp);
        QVERIFY(banks->layers[layerNamed(*banks, "experts")].tensors.size() > 1);
        const PlanSpacePtr layers = simulate(model, Quantizer::AutoRound);
        const std::vector<size_t> experts = layersMatching(*layers, "experts");
        QVERIFY(experts.size() > 2);
        QCOMPARE(layers->layers[experts.front()].fusedGroup, layers->layers[experts.back()].fusedGroup);
        QVERIFY_CONTAINS(join(layers->notes, ""), "was not measured");
    }

    void aHeadMattersAsItsFinalNormSays() {
        const Sandbox sandbox;
        const std::vector<float> weights = randomWeights({64, 32}, 1);
        ModelFile()
            .addF32("lm_head.weight", {64, 32}, weights)
            .addF32("model.norm.weight", {32}, std::vector<float>(32, 3))
            .save(sandbox / "model");
        const PlanSpacePtr space = simulate(sandbox / "model", Quantizer::LlamaCpp);
        const Estimate head = estimateLayer(*space, 0, typeNamed(space->quantizer, "Q4_0"));
        const double noiseOfLogit = head.squaredError / (64 * 32) * (32 * 9);
        QVERIFY_CLOSE(head.damage / (noiseOfLogit / 2), 1.0, 1e-5);
    }

    void importanceTradesErrorForDamage() {
        const PlanSpacePtr plain = simulate(fixture("gguf/llama"), Quantizer::LlamaCpp);
        const PlanSpacePtr weighted =
            simulate(fixture("gguf/llama"), Quantizer::LlamaCpp, fixture("gguf/imatrix.gguf"));
        const Plan searched = uniformPlan(*plain, usualType(*plain));
        QVERIFY(estimatePlan(*weighted, searched).damage < estimatePlan(*plain, searched).damage);
        const Plan rounded = uniformPlan(*plain, typeNamed(plain->quantizer, "Q8_0"));
        QCOMPARE(estimatePlan(*weighted, rounded).squaredError, estimatePlan(*plain, rounded).squaredError);
        QVERIFY_CONTAINS(planCommand(*weighted, searched, "types.txt"), "--imatrix ");
    }

    void theExportHasExactNamesAndAQuotedCommand() {
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRound);
        Plan plan = uniformPlan(*space, typeNamed(space->quantizer, "W4G64"));
        setType(*space, layersMatching(*space, R"(\.1\.mlp\.down)"), typeNamed(space->quantizer, "W8"), plan);
        setType(*space, layersMatching(*space, R"(\.0\.self_attn\.o)"), space->unquantized(), plan);
        const auto entries = nlohmann::json::parse(planFile(*space, plan));
        QCOMPARE(entries.size(), 42U);
        QCOMPARE(qs(entries.at("model.layers.0.self_attn.o_proj").dump()), R"({"bits":16})");
        QCOMPARE(qs(entries.at("model.layers.1.mlp.down_proj").dump()), R"({"bits":8,"group_size":-1})");
        QVERIFY_CONTAINS(planCommand(*space, plan, "it's $(x).json"),
                         "--bits 4 --group_size 64 --format auto_round --output_dir planned --layer_config "
                         "\"$(cat 'it'\\''s $(x).json')\"");
    }

    void vllmNeedsAnEntryForExpertsButLoadsAQuantizedHead() {
        const Sandbox box;
        ModelFile file;
        for (const char* layer : {"lm_head", "model.layers.0.self_attn.o_proj", "model.layers.1.self_attn.o_proj",
                                  "model.layers.2.self_attn.o_proj", "model.layers.0.mlp.experts.0.down_proj"})
            file.addZeros(concat(layer, ".weight"), {64, 64});
        const PlanSpacePtr space = simulate(file.save(box / "m"), Quantizer::AutoRound);
        Plan plan = uniformPlan(*space, typeNamed(space->quantizer, "W4G64"));
        setType(*space, layersMatching(*space, "lm_head"), typeNamed(space->quantizer, "W8"), plan);
        QVERIFY(!contains(describePlan(*space, plan, {}), "vLLM"));
        setType(*space, layersMatching(*space, "experts"), typeNamed(space->quantizer, "W8"), plan);
        QVERIFY_CONTAINS(describePlan(*space, plan, {}), "each block's experts as a whole");
    }

    void aPlanWhoseEntriesLoseTheirBitsSaysSo() {
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRound);
        Plan plan = uniformPlan(*space, typeNamed(space->quantizer, "W4G64"));
        setType(*space, layersMatching(*space, "o_proj"), typeNamed(space->quantizer, "W8"), plan);
        setType(*space, layersMatching(*space, "(gate|up)_proj"), typeNamed(space->quantizer, "W4G32"), plan);
        QVERIFY(!contains(describePlan(*space, plan, {}), "vLLM"));
        setType(*space, layersMatching(*space, "down_proj"), typeNamed(space->quantizer, "W4G32"), plan);
        QVERIFY_CONTAINS(describePlan(*space, plan, {}), "give every extra_config entry of the result its bits");
    }

    void budgetsReadAsPeopleWriteThem() {
        const PlanSpace space(std::make_shared<Model>(demo("original")), Quantizer::AutoRound);
        QCOMPARE(budgetOf(space, "8 bpw"), static_cast<uint64_t>(space.weights) + space.headerBytes);
        QCOMPARE(budgetOf(space, "1.5GB"), 1'500'000'000U);
        QCOMPARE(budgetOf(space, " 2 MiB"), 2U << 20);
        for (const char* bad : {"4,5", "700", "-1", "0", "big"})
            QVERIFY_CONTAINS(errorOf([&] { budgetOf(space, bad); }), "is neither bits per weight");
    }
};

QTEST_GUILESS_MAIN(TestPlanner)
#include "tst_planner.moc"
