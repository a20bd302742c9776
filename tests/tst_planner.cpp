#include "engine/planner/plan_export.h"
#include "engine/planner/simulation.h"
#include "engine/planner/suggestion.h"
#include "tests/support/answers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

PlanSpacePtr simulate(const fs::path& model, Quantizer quantizer, const fs::path& importance = {}, int threads = 2) {
    return Simulation(PlanSpace(std::make_shared<Model>(model), quantizer,
                                importance.empty() ? nullptr : std::make_shared<ImportanceFile>(importance)))
        .run(threads);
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
                expected.push_back(type.isQuantized()
                                       ? roundingError(weights, type.bits, group, quantizer == Quantizer::AutoRound)
                                       : 0);
            }
            for (const std::string& target : simdTargets()) {
                selectSimdTarget(target);
                const PlanSpacePtr space = simulate(box / "m", quantizer);
                for (size_t type = 0; type < expected.size(); ++type)
                    QVERIFY_CLOSE(space->layers.at(0).errors[type].squared, expected[type], 1e-3 * expected[type]);
            }
            selectSimdTarget("");
        }
    }

    void predictionsMatchWhatLlamaQuantizeMade() {
        const Report report = analyse({fixture("gguf/llama"), fixture("gguf/llama-Q4_K_M.gguf")});
        const PlanSpacePtr space = simulate(fixture("gguf/llama"), Quantizer::LlamaCpp);
        const Plan plan = planOfCandidate(*space, report, kFirstCandidate);
        const Measurements measured(*space, report);
        QCOMPARE(estimatePlan(*space, plan, measured).measuredLayers, space->layers.size());
        for (size_t i = 0; i < space->layers.size(); ++i) {
            const Entry& entry = recordNamed(report, space->layers[i].name + ".weight").candidates[0];
            const Estimate simulated = estimateLayer(*space, i, plan.choices[i].type);
            QCOMPARE(simulated.bytes, entry.storage->bytes);
            QVERIFY_CLOSE(std::sqrt(entry.sums.value().squaredError / simulated.squaredError), 1.0, 0.1);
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
        QVERIFY(estimatePlan(*space, Suggester(*space, start, ~0U).within(uniform.bytes)).damage < uniform.damage);
        const TypeId wide = typeNamed(space->quantizer, "W8G32");
        setType(*space, layersMatching(*space, R"(\.2\.self_attn\.k_proj)"), wide, start);
        const Suggester suggester(*space, start, ~0U);
        double damage = HUGE_VAL;
        for (uint64_t bytes = uniform.bytes * 9 / 10; bytes < 2 * uniform.bytes; bytes += uniform.bytes / 10) {
            const Plan plan = suggester.within(bytes);
            const Estimate estimate = estimatePlan(*space, plan);
            QVERIFY(estimate.bytes <= bytes && estimate.bytes > bytes * 98 / 100);
            QVERIFY(estimate.damage < std::exchange(damage, estimate.damage));
            QCOMPARE(plan.choices[layerNamed(*space, R"(\.2\.self_attn\.q_proj)")].type, wide);
            QCOMPARE(plan.choices[layerNamed(*space, "lm_head")].type, space->unquantized());
            QCOMPARE(std::ranges::count(splitGroups(*space, plan), true), 0);
        }
        const uint64_t least = suggester.curve().front().bytes;
        QVERIFY_CONTAINS(errorOf([&] { (void)suggester.within(least - 1); }), concat("(", least, " bytes)"));
        QCOMPARE(estimatePlan(*space, suggester.within(least)).bytes, least);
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
        const std::vector<float> weights(size_t{64} * 32, 0.5F);
        ModelFile()
            .addF32("lm_head.weight", {64, 32}, weights)
            .addF32("model.norm.weight", {32}, std::vector<float>(32, 3))
            .save(sandbox / "model");
        QCOMPARE(simulate(sandbox / "model", Quantizer::LlamaCpp)->layers.at(0).sensitivity, 0.25 * 32 * 9 / 2);
    }

    void importanceWeighsTheDamageAndNotTheError() {
        const PlanSpacePtr plain = simulate(fixture("gguf/llama"), Quantizer::LlamaCpp, {}, 1);
        const PlanSpacePtr weighted =
            simulate(fixture("gguf/llama"), Quantizer::LlamaCpp, fixture("gguf/imatrix.gguf"));
        const Plan plan = uniformPlan(*plain, usualType(Quantizer::LlamaCpp));
        QCOMPARE(estimatePlan(*weighted, plan).squaredError, estimatePlan(*plain, plan).squaredError);
        QVERIFY(estimatePlan(*weighted, plan).damage != estimatePlan(*plain, plan).damage);
        QVERIFY_CONTAINS(planCommand(*weighted, plan, "types.txt"), "--imatrix ");
    }

    void theExportHasExactNamesAndAQuotedCommand() {
        const PlanSpacePtr space = simulate(demo("original"), Quantizer::AutoRound);
        Plan plan = uniformPlan(*space, typeNamed(space->quantizer, "W4G64"));
        setType(*space, layersMatching(*space, R"(\.1\.mlp\.down)"), typeNamed(space->quantizer, "W8"), plan);
        setType(*space, layersMatching(*space, R"(\.0\.self_attn\.o)"), space->unquantized(), plan);
        QVERIFY(nlohmann::json::parse(planFile(*space, plan)) == nlohmann::json::parse(R"({
            "model.layers.0.self_attn.o_proj": {"bits": 16}, "model.layers.1.mlp.down_proj": {"bits": 8, "group_size": -1}})"));
        QVERIFY_CONTAINS(planCommand(*space, plan, "it's $(x).json"),
                         "--bits 4 --group_size 64 --format auto_round --output_dir planned --layer_config "
                         "\"$(cat 'it'\\''s $(x).json')\"");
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
        QCOMPARE(budgetOf(space, "8 bpw"), static_cast<uint64_t>(space.weights));
        QCOMPARE(budgetOf(space, "1.5GB"), 1'500'000'000U);
        QCOMPARE(budgetOf(space, " 2 MiB"), 2U << 20);
        for (const char* bad : {"4,5", "700", "-1", "0", "big"})
            QVERIFY_CONTAINS(errorOf([&] { budgetOf(space, bad); }), "is neither bits per weight");
    }
};

QTEST_GUILESS_MAIN(TestPlanner)
#include "tst_planner.moc"
