// The backward pass against PyTorch and plain loops, and harm against measured divergence.

#include "engine/forward/backpropagation.h"
#include "engine/matrix/patch.h"
#include "engine/report/harm_summary.h"
#include "engine/run/stand_ins.h"
#include "tests/support/edited.h"
#include "tests/support/program.h"

#include <numeric>

using namespace ql;
using namespace ql::test;

namespace {

fs::path forwardCase(const QString& name) {
    return fixture("forward") / name.toStdString();
}

ReferenceOnTextPtr referenceOf(const ComparisonPtr& comparison, const ScoringRequest& request) {
    return std::make_shared<ReferenceOnText>(comparison->reference(), request, Problem::Owner::Reference,
                                             std::stop_token());
}

/// For each stored tensor, the gradient of the text's log-likelihood times what the candidate changes in it.
std::map<std::string, double> effectsOf(const fs::path& folder, BackwardOptions options = {}) {
    const ComparisonPtr comparison = pairPaths({folder / "original", folder / "rounded"});
    const ReferenceOnTextPtr reference = referenceOf(comparison, onTokenIds(folder / "ids.txt"));
    for (int64_t index = 0; index < std::ssize(reference->batch.scored()); ++index)
        options.targets.push_back(reference->batch.nextOfScored(index));
    HarmTally tally(standInsOf(*comparison, 0, *reference->network->roles(), {}));
    FloatPool memory;
    Pass pass{reference->batch, {}, [](double) {}, memory};
    pass.onBackflow = [&](const Operation& operation, const Backflow& flow) { tally.add(operation, flow, pass); };
    backpropagate(*reference->network, pass, options);
    std::map<std::string, double> effects;
    for (const auto& [tensor, sums] : tally.sums())
        effects[comparison->jobs()[tensor].reference.weight->name] +=
            std::reduce(sums.effects.begin(), sums.effects.end());
    return effects;
}

struct Measured {
    ComparisonPtr comparison;
    TensorHarms harms;
    CurvaturesPtr curvatures;

    Measured(const std::vector<fs::path>& paths, const ScoringRequest& request) : comparison(pairPaths(paths)) {
        HarmRun run(referenceOf(comparison, request), comparison, true);
        run.run();
        harms = run.harms().back().value();
        curvatures = run.curvatures();
    }

    [[nodiscard]] double totalHarm() const {
        double total = 0;
        for (const auto& [tensor, harm] : harms)
            total += harm.divergence;
        return total;
    }

    /// ½ Σ F ΔW² over all weights.
    [[nodiscard]] double totalByCurvature() const {
        double total = 0;
        for (const Job& job : comparison->jobs()) {
            const MatrixPtr curvature = curvatures->of(job.reference);
            if (!curvature)
                continue;
            const std::vector<float> original = readValues(job.reference.open(), {});
            const std::vector<float> changed = readValues(job.candidates.back().open(), {});
            for (size_t weight = 0; const float stake : readValues(curvature, {})) {
                total += stake * std::pow(changed.at(weight) - original.at(weight), 2) / 2;
                ++weight;
            }
        }
        return total;
    }
};

Activations randomActivations(Extent extent, unsigned seed, FloatPool& memory) {
    const std::vector<float> values = randomWeights(extent, seed);
    Activations result(extent, memory);
    for (int64_t token = 0; token < extent.rows; ++token)
        std::copy_n(values.begin() + token * extent.cols, extent.cols, result.at(token));
    return result;
}

std::map<std::string, CsvRow> rowsByTensor(const Outcome& outcome) {
    std::map<std::string, CsvRow> rows;
    for (const CsvRow& row : parseCsv(outcome.out))
        rows[row.at("parameter")] = row;
    return rows;
}

} // namespace

class TestHarm : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { selectSimdTarget(""); }

    void everyArchitecturesGradientsAgreeWithPyTorch_data() { addForwardCases(); }
    void everyArchitecturesGradientsAgreeWithPyTorch() {
        QFETCH(const QString, name);
        const std::map<std::string, double> expected =
            nlohmann::json::parse(readFile(forwardCase(name) / "gradients.json"));
        for (const std::string& target : simdTargets()) {
            selectSimdTarget(target);
            const std::map<std::string, double> found = effectsOf(forwardCase(name));
            for (const auto& [tensor, effect] : expected) {
                QVERIFY2(found.contains(tensor), tensor.c_str());
                // The effects are about 1, and float32 leaves a few parts in a hundred thousand of that.
                QVERIFY2(std::abs(found.at(tensor) - effect) < 1e-3 * std::max(0.5, std::abs(effect)),
                         concat(tensor, " has ", exactNumber(found.at(tensor)), " for ", exactNumber(effect)).c_str());
            }
        }
    }

    void keepingFewerStatesChangesNothing() {
        for (const char* name : {"llama", "gemma4"})
            QVERIFY(effectsOf(forwardCase(name), {.mostSavedBytes = 0}) == effectsOf(forwardCase(name)));
    }

    void harmDependsOnNeitherThreadsNorCompany() {
        const fs::path folder = forwardCase("qwen3.5-moe");
        ScoringRequest request = onTokenIds(folder / "ids.txt");
        request.threads = 1;
        const Measured alone({folder / "original", folder / "rounded"}, request);
        request.threads = 7;
        const Measured second({folder / "original", folder / "rounded.gguf", folder / "rounded"}, request);
        QVERIFY(alone.totalHarm() > 0 && alone.harms == second.harms);
        QVERIFY(alone.totalByCurvature() == second.totalByCurvature());
    }

    void aGgufOnEitherSideGivesTheSame_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"llama", "gpt2", "gpt-neox", "phi3", "mixtral", "gpt-oss", "gemma4", "qwen3.5"})
            QTest::newRow(name) << name;
    }
    void aGgufOnEitherSideGivesTheSame() {
        QFETCH(const QString, name);
        const fs::path folder = forwardCase(name);
        const ScoringRequest request = onTokenIds(folder / "ids.txt");
        const double asCandidate = Measured({folder / "original", folder / "rounded.gguf"}, request).totalHarm();
        QVERIFY_CLOSE(asCandidate / Measured({folder / "original", folder / "rounded"}, request).totalHarm(), 1.0,
                      1e-3);
        const Measured ofGguf({folder / "rounded.gguf", folder / "original"}, request);
        const Measured ofFolder({folder / "rounded", folder / "original"}, request);
        QVERIFY_CLOSE(ofGguf.totalByCurvature() / ofFolder.totalByCurvature(), 1.0, 1e-3);
    }

    void curvatureSumsMatchPlainLoops() {
        constexpr int64_t kTokens = 150;
        constexpr Extent kWeight{7, 19};
        FloatPool memory;
        const Activations x = randomActivations({kTokens, kWeight.cols}, 1, memory);
        const Activations gradient = randomActivations({kTokens, kWeight.rows}, 2, memory);
        std::vector<int64_t> tokens;
        for (int64_t row = 0; row < kTokens; ++row)
            tokens.push_back(5 * row);
        const Curvature found = curvatureOfProduct(x, gradient, tokens, memory);

        std::vector<double> ofRows(kWeight.rows);
        std::vector<double> ofColumns(kWeight.cols);
        for (int64_t weight = 0; weight < kWeight.area(); ++weight) {
            const auto [row, col] = std::div(weight, kWeight.cols);
            std::map<int64_t, double> ofStretch;
            for (int64_t index = 0; index < kTokens; ++index)
                ofStretch[stretchOf(5 * index)] += double{*gradient.at(index, row)} * *x.at(index, col);
            for (const auto& [stretch, sum] : ofStretch) {
                ofRows[static_cast<size_t>(row)] += sum * sum;
                ofColumns[static_cast<size_t>(col)] += sum * sum;
            }
        }
        for (size_t row = 0; row < ofRows.size(); ++row)
            QVERIFY_CLOSE(found.ofRows.at(row) / ofRows[row], 1.0, 1e-4);
        for (size_t col = 0; col < ofColumns.size(); ++col)
            QVERIFY_CLOSE(found.ofColumns.at(col) / ofColumns[col], 1.0, 1e-4);
    }

    void theHarmsAddUpToAboutWhatTransformersMeasures() {
        // With so few tokens, one model's sum is off by up to twice either way.
        double logShares = 0;
        const std::vector<fs::path> folders = forwardCases();
        for (const fs::path& folder : folders) {
            const double divergence =
                nlohmann::json::parse(readFile(folder / "expected.json")).at("rounded").at("kl_divergence");
            logShares += std::log(
                Measured({folder / "original", folder / "rounded"}, onTokenIds(folder / "ids.txt")).totalHarm() /
                divergence);
        }
        QVERIFY_CLOSE(logShares / static_cast<double>(folders.size()), 0.0, std::log(1.2));
    }

    void theCommandLineGivesColumnsASentenceAndAReport() {
        const DemoBox box;
        const Outcome outcome = run(box, "compare original w4 --harm --json r.json --csv t.csv --plots plots");
        QCOMPARE(outcome.status, 0);
        QVERIFY_CONTAINS(outcome.out, "of 42 tensors cause half of the divergence");
        QVERIFY_CONTAINS(outcome.out, "KL divergence");
        const auto rows = rowsByTensor(run(box, "inspect r.json --csv -"));
        QVERIFY(rows == rowsByTensor({.out = readFile(box / "t.csv")}));
        const CsvRow& layer = rows.at("model.layers.2.mlp.down_proj.weight");
        QVERIFY(numberIn(layer, "harm") > 0);
        QVERIFY_CLOSE(numberIn(layer, "output_snr_db"), numberIn(layer, "snr_db"), 8.0);
        QCOMPARE(numberIn(rows.at("model.norm.weight"), "harm"), 0.0);
        QVERIFY(rowsByTensor(run(box, "compare original w4 --csv -")).at("model.norm.weight").at("harm").empty());
    }

    void theCacheGivesTheSameAgain() {
        const Sandbox box;
        const ComparisonPtr comparison = pairPaths({demo("original"), demo("w4")});
        const ScoringRequest request{.size = {.tokens = 256}};
        const Measured first({demo("original"), demo("w4")}, request);
        QVERIFY(HarmRun(referenceOf(comparison, request), comparison, true).isFinished());
        const Measured second({demo("original"), demo("w4")}, request);
        QVERIFY(first.harms == second.harms && first.totalByCurvature() == second.totalByCurvature());
    }

    void anExpertThatNoTokenReachedHasNoData() {
        const Sandbox box;
        writeFile(box / "ids.txt", "5 5 5 5\n");
        const QString folder = asQString(forwardCase("qwen3-moe"));
        const QString command = "compare " + folder + "/original " + folder + "/rounded --harm --token-ids ids.txt";
        size_t reached = 0;
        size_t unreached = 0;
        for (const auto& [name, row] : rowsByTensor(run(box, command + " --csv -"))) {
            if (contains(name, "experts"))
                ++(row.at("harm").empty() ? unreached : reached);
        }
        QVERIFY(reached > 0 && unreached > 0);
        QVERIFY_CONTAINS(QString::fromStdString(run(box, command).out).simplified(),
                         concat("no data for ", unreached / 3, " experts"));
    }

    void aTensorThatCannotBeComparedCostsOnlyItself() {
        const Sandbox box;
        const fs::path folder = forwardCase("llama");
        fs::copy(folder / "rounded", box / "cut");
        Edited edited(box / "cut/model.safetensors");
        edited.header["model.layers.0.mlp.up_proj.weight"]["dtype"] = "X9";
        edited.save(box / "cut/model.safetensors");
        const ScoringRequest request = onTokenIds(folder / "ids.txt");
        const TensorHarms whole = Measured({folder / "original", folder / "rounded"}, request).harms;
        const TensorHarms rest = Measured({folder / "original", box / "cut"}, request).harms;
        QCOMPARE(rest.size(), whole.size() - 1);
        for (const auto& [tensor, harm] : rest)
            QVERIFY(harm == whole.at(tensor));
    }

    void whatCannotBeRunOrDoesNotFitIsRefused() {
        const DemoBox box;
        fs::remove(box / "original/tokenizer.json");
        const Outcome outcome = run(box, "compare original w4 --harm");
        QCOMPARE(outcome.status, 1);
        QVERIFY_CONTAINS(outcome.err, "it has no tokenizer");
        const ComparisonPtr comparison = pairPaths({demo("original"), demo("w4")});
        const ReferenceOnTextPtr reference =
            referenceOf(comparison, {.threads = 1, .usesCache = false, .memoryBytes = 60'000'000});
        QVERIFY_CONTAINS(errorOf([&] { HarmRun(reference, comparison, false).run(); }),
                         "harm on 2048 tokens needs about");
    }
};

QTEST_GUILESS_MAIN(TestHarm)
#include "tst_harm.moc"
