// The forward pass against transformers and against plain loops.

#include "engine/forward/operations/linear.h"
#include "engine/matrix/held.h"
#include "engine/matrix/patch.h"
#include "engine/matrix/rounded.h"
#include "tests/support/edited.h"
#include "tests/support/random_formats.h"

#include <random>

using namespace ql;
using namespace ql::test;

namespace {

/// Far tighter than any setting's effect: float32 alone differs by a few parts in a million.
constexpr double kTolerance = 2e-4;

void compareWith(const OutputError& output, const nlohmann::json& expected) {
    QVERIFY2(!output.problem, output.problem.value_or(Problem()).text().c_str());
    const Divergence& divergence = output.divergence.value();
    const std::map<std::string, double> figures{{"kl_divergence", divergence.mean},
                                                {"kl_median", divergence.median},
                                                {"kl_p99", divergence.p99},
                                                {"most_changed", output.changedTokens.at(0).divergence},
                                                {"top1_agreement", divergence.top1Agreement},
                                                {"perplexity", output.perplexity.value()},
                                                {"reference_perplexity", divergence.referencePerplexity},
                                                {"scored_tokens", output.text.scoredTokens}};
    for (const auto& [name, value] : figures)
        QVERIFY2(std::abs(value / expected.at(name).get<double>() - 1) < kTolerance,
                 concat(name, " is ", exactNumber(value)).c_str());
}

void compareDrift(const OutputError& output, const nlohmann::json& expected, double tolerance) {
    const auto drift = expected.at("drift").get<std::vector<double>>();
    QCOMPARE(output.drift.size(), drift.size());
    for (size_t stage = 0; stage < drift.size(); ++stage)
        QVERIFY_CLOSE(output.drift[stage], drift[stage], tolerance * drift[stage]);
}

/// Runs one linear layer on random inputs, and holds every output to a sum in double.
void checkLinear(const MatrixPtr& weight, int64_t tokens) {
    const Extent extent = weight->extent();
    const Batch batch;
    FloatPool memory;
    Pass pass{batch, {}, [](double) {}, memory};
    const std::vector<float> inputs = randomWeights({tokens, extent.cols}, 1);
    State state;
    const Activations& x = state[Stream::Hidden] = Activations({tokens, extent.cols}, memory);
    for (int64_t token = 0; token < tokens; ++token)
        std::copy_n(inputs.begin() + token * extent.cols, extent.cols, x.at(token));
    Graph graph;
    graph.output(Stream::Hidden,
                 linear(graph, graph.input(Stream::Hidden, extent.cols), {extent, [&] { return weight; }}));
    graph.run(state, tokens, pass);

    const Patch whole(weight, Rect::covering(extent), {});
    for (const int64_t token : {int64_t{0}, tokens / 2, tokens - 1}) {
        const float* input = inputs.data() + token * extent.cols;
        for (int64_t row = 0; row < extent.rows; ++row) {
            double sum = 0;
            double size = 0;
            for (int64_t col = 0; const float value : whole.row(row)) {
                const double term = double{value} * input[col++];
                sum += term;
                size += std::abs(term);
            }
            QVERIFY_CLOSE(double{*state.at(Stream::Hidden).at(token, row)}, sum, 1e-5 * size);
        }
    }
}

} // namespace

class TestForward : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { selectSimdTarget(""); }

    void everyArchitectureAgreesWithTransformers_data() { addForwardCases(); }
    void everyArchitectureAgreesWithTransformers() {
        QFETCH(const QString, name);
        const fs::path folder = fixture("forward") / name.toStdString();
        const auto expected = nlohmann::json::parse(readFile(folder / "expected.json"));
        const ScoringRequest request = onTokenIds(folder / "ids.txt");
        for (const std::string& target : simdTargets()) {
            selectSimdTarget(target);
            for (const fs::path& rounded : {folder / "rounded", folder / "rounded.gguf"}) {
                if (!fs::exists(rounded))
                    continue;
                const OutputError asCandidate = outputErrorsOf({folder / "original", rounded}, request).at(0);
                compareWith(asCandidate, expected.at("rounded"));
                compareDrift(asCandidate, expected.at("rounded"), kTolerance); // these are narrow enough to be exact
                compareWith(outputErrorsOf({rounded, folder / "original"}, request).at(0), expected.at("original"));
            }
        }
    }

    void theDemoAgreesWithAutoRoundsLoader() {
        const auto expected = nlohmann::json::parse(readFile(fixture("forward/demo.json")));
        const std::vector<OutputError> outputs = outputErrorsOf({demo("original"), demo("w4"), demo("mixed")}, {});
        for (const auto& [output, name] : {std::pair{outputs.at(0), "w4"}, {outputs.at(1), "mixed"}}) {

            QVERIFY_CLOSE(output.divergence.value().mean / expected.at(name).at("kl_divergence").get<double>(), 1.0,
                          0.005);
            QVERIFY_CLOSE(output.perplexity.value() / expected.at(name).at("perplexity").get<double>(), 1.0, 0.001);
            compareDrift(output, expected.at(name), 0.03);
        }
    }

    void resultsDependOnNeitherThreadsNorCompany() {
        for (const char* name : {"llama", "qwen3.5-moe"}) {
            const fs::path folder = fixture("forward") / name;
            ScoringRequest request = onTokenIds(folder / "ids.txt");
            request.runsControls = true;
            request.threads = 1;
            const OutputError alone = outputErrorsOf({folder / "original", folder / "rounded.gguf"}, request).at(0);
            QVERIFY(alone.control);
            for (const int threads : {2, 7}) {
                request.threads = threads;
                QVERIFY(
                    outputErrorsOf({folder / "original", folder / "rounded", folder / "rounded.gguf"}, request).at(1) ==
                    alone);
            }
        }
    }

    void aModelDoesNotDivergeFromItself() {
        const OutputError output = outputErrorsOf({demo("w4"), demo("w4")}, {.size = {.tokens = 256}}).at(0);
        QCOMPARE(output.divergence.value().mean, 0.0);
        QCOMPARE(output.divergence.value().top1Agreement, 1.0);
        QVERIFY(output.changedTokens.empty());
    }

    void everyFormatMultipliesInBands_data() {
        QTest::addColumn<QString>("format");
        for (const std::string& format : randomFormatNames())
            QTest::newRow(format.c_str()) << qs(format);
    }
    void everyFormatMultipliesInBands() {
        QFETCH(const QString, format);
        const Sandbox box;
        const Model model(writeRandomModel(box / "model", format.toStdString(), 1, {768, 1024}));
        checkLinear(Operand{.weight = &model.weights().front()}.open(), 3);
    }

    void oddShapesMultiply() {
        for (const Extent extent : {Extent{1, 5}, Extent{257, 769}, Extent{577, 33}})
            checkLinear(held(randomWeights(extent, 2), extent), 1101);
    }

    void theControlRoundsAsPlainLoopsDo() {
        const Extent extent{40, 700};
        const std::vector<float> values = randomWeights(extent, 3);
        for (const int64_t group : {32, 96, 700}) {
            const MatrixPtr rounded = roundedToGrid(held(values, extent), 4, group);
            const Patch whole(rounded, Rect::covering(extent), {});
            for (int64_t index = 0; index < extent.area(); ++index) {
                const int64_t col = index % extent.cols;
                const auto first = values.begin() + (index - col % group);
                float peak = 0;
                std::for_each(first, first + std::min(group, extent.cols - col / group * group),
                              [&](float value) { peak = std::max(peak, std::abs(value)); });
                const float step = peak / 8;
                QCOMPARE(whole.at(index / extent.cols, col),
                         std::nearbyint(values[static_cast<size_t>(index)] / step) * step);
            }
            checkLinear(rounded, 3); // tile by tile it is the same
        }
        QCOMPARE(readValues(roundedToMantissa(held({1.06F, 1.07F, -3.9F, 0}), 3), {}),
                 (std::vector{1.0F, 1.125F, -4.0F, 0.0F}));
    }
};

QTEST_GUILESS_MAIN(TestForward)
#include "tst_forward.moc"
