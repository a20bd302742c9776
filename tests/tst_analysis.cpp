// The pipeline against plain loops in long double.

#include "engine/analysis/zoom.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/tables.h"
#include "engine/report/summary.h"
#include "tests/support/helpers.h"

#include <random>
#include <thread>

using namespace ql;
using namespace ql::test;

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// A reference and a candidate, on disk and as the values that they stand for.
struct Pair {
    Extent extent;
    std::vector<float> reference;
    std::vector<float> candidate;
    std::vector<fs::path> paths;

    static Pair plain(const fs::path& folder, Extent extent, std::vector<float> reference,
                      std::vector<float> candidate) {
        const Shape shape{extent.rows, extent.cols};
        std::vector paths{ModelFile().addF32("w.weight", shape, reference).save(folder / "r"),
                          ModelFile().addF32("w.weight", shape, candidate).save(folder / "c")};
        return {extent, std::move(reference), std::move(candidate), paths};
    }

    static Pair packed(const fs::path& folder, Extent extent, const GptqSettings& settings) {
        Pair pair{extent, randomWeights(extent, 7), randomWeights(extent, 7), {}};
        pair.paths = {ModelFile().addBf16("w.weight", {extent.rows, extent.cols}, pair.reference).save(folder / "r"),
                      ModelFile().addGptq("w", extent, pair.candidate, settings).save(folder / "c")};
        writeGptqConfig(folder / "c", settings);
        return pair;
    }

    [[nodiscard]] Sums sumsOver(const Rect& rect) const {
        std::array<long double, 6> sums{};
        double peak = 0;
        for (int64_t row = rect.row; row < rect.endRow(); ++row) {
            for (int64_t i = row * extent.cols + rect.col; i < row * extent.cols + rect.endCol(); ++i) {
                const long double r = reference[i];
                const long double c = candidate[i];
                const long double e = c - r;
                sums = {sums[0] + std::abs(e), sums[1] + e * e, sums[2] + e,
                        sums[3] + r * r,       sums[4] + c * c, sums[5] + r * c};
                peak = std::max(peak, static_cast<double>(std::abs(e)));
            }
        }
        const auto at = [&](size_t i) { return static_cast<double>(sums.at(i)); };
        return {rect.area(), at(0), at(1), at(2), at(3), at(4), at(5), peak};
    }

    [[nodiscard]] double rmsOver(const Rect& rect) const {
        const Sums sums = sumsOver(rect.clippedTo(Rect::covering(extent)));
        return std::sqrt(sums.squaredError / static_cast<double>(sums.count));
    }

    [[nodiscard]] std::vector<float> sortedErrors() const {
        std::vector<float> errors(reference.size());
        std::ranges::transform(candidate, reference, errors.begin(), [](float c, float r) { return std::abs(c - r); });
        std::ranges::sort(errors);
        return errors;
    }
};

double quantile(const std::vector<float>& sorted, double share) {
    const double position = share * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<size_t>(position);
    return std::lerp(double{sorted[below]}, double{sorted[std::min(below + 1, sorted.size() - 1)]},
                     position - static_cast<double>(below));
}

void verifySums(const Sums& actual, const Sums& expected) {
    QCOMPARE(actual.count, expected.count);
    for (const auto sum : {&Sums::absError, &Sums::squaredError, &Sums::referenceSquared, &Sums::candidateSquared,
                           &Sums::dot, &Sums::maxAbsError})
        QVERIFY_CLOSE(actual.*sum, expected.*sum, 1e-6 * std::abs(expected.*sum));
    QVERIFY_CLOSE(actual.signedError, expected.signedError, 1e-6 * expected.absError);
}

void verifyMap(const Pair& pair, const CellMap& map) {
    QVERIFY(!map.rms.empty());
    for (int64_t i = 0; i < map.size().area(); i += 1 + map.size().area() / 200) {
        const Rect cell = map.rectOfCell(i / map.size().cols, i % map.size().cols);
        QVERIFY_CLOSE(map.rms[i], pair.rmsOver(cell), 1e-5 * map.rms[i]);
        QCOMPARE(std::abs(map.peak[i]), static_cast<float>(pair.sumsOver(cell).maxAbsError));
    }
}

void verifyDetail(const Pair& pair, const Detail& detail, const std::vector<float>& sortedErrors) {
    verifyMap(pair, detail.map);
    for (const int64_t bin : {int64_t{0}, std::ssize(detail.rows.rms) - 1})
        QVERIFY_CLOSE(detail.rows.rms[bin],
                      pair.rmsOver({bin * detail.rows.binSize, 0, detail.rows.binSize, pair.extent.cols}),
                      1e-5 * detail.rows.rms[bin]);
    for (const int64_t bin : {int64_t{0}, std::ssize(detail.columns.rms) - 1})
        QVERIFY_CLOSE(detail.columns.rms[bin],
                      pair.rmsOver({0, bin * detail.columns.binSize, pair.extent.rows, detail.columns.binSize}),
                      1e-5 * detail.columns.rms[bin]);
    QCOMPARE(detail.largestErrors.size(), 8U);
    for (size_t rank = 0; const WeightError& error : detail.largestErrors) {
        QCOMPARE(error.magnitude(), sortedErrors[sortedErrors.size() - ++rank]);
        QCOMPARE(error.candidate, pair.candidate[error.row * pair.extent.cols + error.col]);
    }
}

/// Every bin's count, give or take the values that lie within rounding of its edges.
void verifyHistogram(const Histogram& histogram, std::vector<float> values) {
    std::ranges::sort(values);
    QCOMPARE(histogram.low, double{values.front()});
    QCOMPARE(histogram.high, double{values.back()});
    const double width = (histogram.high - histogram.low) / static_cast<double>(histogram.counts.size());
    int64_t below = 0;
    for (double edge = histogram.low; const uint64_t count : histogram.counts) {
        below += static_cast<int64_t>(count);
        edge += width;
        QVERIFY(below >= std::ranges::lower_bound(values, edge - 1e-4 * width) - values.begin());
        QVERIFY(below <= std::ranges::lower_bound(values, edge + 1e-4 * width) - values.begin());
    }
}

} // namespace

class TestAnalysis : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { selectSimdTarget(""); }

    void everythingMatchesPlainLoops_data() {
        QTest::addColumn<int>("rows");
        QTest::addColumn<int>("cols");
        QTest::addColumn<int>("bits");
        QTest::addColumn<int>("groupSize");
        QTest::addColumn<bool>("shuffled");
        QTest::newRow("two bands, scattered reads") << 4128 << 1056 << 4 << 128 << false;
        std::mt19937 random(3);
        for (int i = 0; i < 8; ++i) {
            const auto pick = [&](std::vector<int> choices) { return choices[random() % choices.size()]; };
            QTest::addRow("random %d", i) << 32 * pick({1, 3, 9, 18}) << 32 * pick({1, 5, 18, 27})
                                          << std::array{2, 3, 4, 8}.at(i % 4) << pick({-1, 16, 32, 128}) << (i >= 4);
        }
    }
    void everythingMatchesPlainLoops() {
        QFETCH(const int, rows);
        QFETCH(const int, cols);
        QFETCH(const int, bits);
        QFETCH(const int, groupSize);
        QFETCH(const bool, shuffled);
        const Sandbox box;
        const Pair pair = Pair::packed(box / "", {rows, cols}, {bits, groupSize, shuffled});
        const Sums sums = pair.sumsOver(Rect::covering(pair.extent));
        const std::vector<float> errors = pair.sortedErrors();
        for (const std::string& target : simdTargets()) {
            selectSimdTarget(target);
            const Entry entry = analyse(pair.paths, {.exact = true}).tensors.at(0)->candidates[0];
            verifySums(entry.sums.value(), sums);
            verifyDetail(pair, *entry.detail, errors);
            if (rows < 1000)
                verifyHistogram(entry.detail->values, pair.candidate);
            QCOMPARE(Totals(entry).codes, errors.size());
            for (size_t i = 0; i < kPercentiles.size(); ++i)
                QCOMPARE(entry.absErrorPercentiles.value()[i], quantile(errors, kPercentiles[i]));
        }
        const Entry sampled = analyse(pair.paths).tensors.at(0)->candidates[0];
        for (size_t i = 0; i < 3; ++i)
            QVERIFY_CLOSE(sampled.absErrorPercentiles.value()[i], quantile(errors, kPercentiles[i]),
                          0.03 * quantile(errors, kPercentiles[i]));
    }

    void raggedShapesAndExtremeValuesStayExact_data() {
        QTest::addColumn<float>("referenceScale");
        QTest::addColumn<float>("candidateScale");
        QTest::newRow("ordinary") << 1.0F << 1.01F;
        QTest::newRow("squares underflow") << 1e-25F << 1.01e-25F;
        QTest::newRow("squares overflow") << 1e30F << 1.01e30F;
        QTest::newRow("candidate nearly zeroed") << 1.0F << 1e-24F;
    }
    void raggedShapesAndExtremeValuesStayExact() {
        QFETCH(const float, referenceScale);
        QFETCH(const float, candidateScale);
        for (const Extent extent : {Extent{1, 1}, {1, 1001}, {37, 259}, {130, 33}}) {
            const Sandbox box;
            std::vector<float> reference = randomWeights(extent, 1);
            std::vector<float> candidate = reference;
            std::ranges::for_each(reference, [&](float& value) { value *= referenceScale; });
            std::ranges::for_each(candidate, [&](float& value) { value *= candidateScale; });
            const Pair pair = Pair::plain(box / "", extent, reference, candidate);
            for (const std::string& target : simdTargets()) {
                selectSimdTarget(target);
                verifySums(analyse(pair.paths).tensors.at(0)->candidates[0].sums.value(),
                           pair.sumsOver(Rect::covering(extent)));
            }
        }
    }

    void constantValuesDoNotDrift() {
        const Sandbox box;
        const Extent extent{512, 1024};
        const Pair pair =
            Pair::plain(box / "", extent, std::vector(extent.area(), 0.1F), std::vector(extent.area(), 0.37F));
        for (const std::string& target : simdTargets()) {
            selectSimdTarget(target);
            verifySums(analyse(pair.paths).tensors.at(0)->candidates[0].sums.value(),
                       pair.sumsOver(Rect::covering(extent)));
        }
    }

    void resultsDependOnNeitherThreadsNorOtherCandidates() {
        const Sandbox box;
        const Pair pair = Pair::packed(box / "a", {9000, 1024}, {});
        const Pair other = Pair::packed(box / "b", {9000, 1024}, {8, -1, false});
        for (const bool exact : {false, true}) {
            const Report alone = analyse(pair.paths, {exact, 1});
            for (const int threads : {2, 7})
                QVERIFY(reportJson(analyse(pair.paths, {exact, threads})) == reportJson(alone));
            const Report together = analyse({pair.paths[0], other.paths[1], pair.paths[1]}, {exact, 7});
            QVERIFY(together.tensors[0]->candidates[1] == alone.tensors[0]->candidates[0]);
        }
        const std::vector models{demo("original"), demo("w4"), demo("mixed")};
        for (const int threads : {2, 7})
            QVERIFY(reportJson(analyse(models, {false, threads})) == reportJson(analyse(models, {false, 1})));
    }

    void theSampleDoesNotLineUpWithColumnsOrRows() {
        const Extent extent{1024, 2048};
        for (const int64_t stride : {int64_t{1}, extent.cols}) {
            for (const int64_t phase : {0, 15}) {
                const Sandbox box;
                std::vector<float> candidate(extent.area());
                for (int64_t i = 0; i < extent.area(); ++i)
                    candidate[i] = i / stride % 16 == phase ? 1 : 0;
                const Pair pair = Pair::plain(box / "", extent, std::vector<float>(extent.area()), candidate);
                const Histogram errors = analyse(pair.paths).tensors.at(0)->candidates[0].detail->errors;
                QCOMPARE(errors.counts.front() + errors.counts.back(), 65536U);
                QVERIFY_CLOSE(static_cast<double>(errors.counts.back()), 4096, 100);
            }
        }
    }

    void nonFiniteValuesAreNeverHidden() {
        const Sandbox box;
        const Extent extent{40, 300};
        std::vector<float> reference = randomWeights(extent, 1);
        reference[5] = -kInfinity;
        reference[6] = kNan;
        std::vector<float> damaged = reference;
        damaged[39 * 300 + 299] = kNan;
        const Pair same = Pair::plain(box / "same", extent, reference, reference);
        const Pair bad = Pair::plain(box / "bad", extent, reference, damaged);
        for (const std::string& target : simdTargets()) {
            selectSimdTarget(target);
            const Report report = analyse({same.paths[0], bad.paths[1], same.paths[1]});
            const TensorRecord& record = *report.tensors.at(0);
            QCOMPARE(record.reference.nonFiniteValues, 2U);
            QVERIFY(Totals(record.candidates[1]).isExact());
            const Entry& entry = record.candidates[0];
            QCOMPARE(entry.sums.value().nonFiniteErrors, 1U);
            QVERIFY(std::isnan(metric("snr_db").of(entry).value()));
            QVERIFY(std::isnan(metric("snr_db").of(summarize(report, kFirstCandidate).all).value()));
            QCOMPARE(entry.detail->map.peak.back(), kInfinity);
            QCOMPARE(entry.detail->largestErrors.at(0).col, 299);
            QVERIFY_CONTAINS(entry.message(), "NaN or infinity");
        }
    }

    void anEmptyTensorHasNoData() {
        const Sandbox box;
        const Report report = analyse(Pair::plain(box / "", {0, 8}, {}, {}).paths);
        QVERIFY(report.isComplete());
        QVERIFY(!metric("snr_db").of(report.tensors.at(0)->candidates[0]));
    }

    void zoomPoolsAnyView() {
        const Sandbox box;
        const Pair pair = Pair::packed(box / "", {2400, 800}, {3, 32, true});
        const ComparisonPtr comparison = pairPaths(pair.paths);
        const Job& job = comparison->jobs().at(0);
        for (const Rect& view : {Rect{0, 0, 2400, 800}, {1001, 333, 700, 90}, {2390, 790, 50, 50}, {17, 3, 150, 797}}) {
            const CellMap map = zoom({job.candidates.data(), &job.reference}, view, {100, 100});
            QVERIFY(map.rect.contains(view.clippedTo(Rect::covering(pair.extent))));
            QVERIFY(map.size().rows <= 101 && map.size().cols <= 101);
            verifyMap(pair, map);
        }
    }

    void aRunCanBeSteeredCancelledAndResumed() {
        const Sandbox box;
        RunRequest request = requestFor(makeSparsePair(box / "", 100, {1024, 2048}));
        request.options.threads = 1;
        Run run(request);
        run.prioritize(TensorId{99});
        Ending ending = Ending::Finished;
        {
            const std::jthread runner([&](const std::stop_token& stop) { ending = run.execute(stop); });
            while (run.progress().doneTensors == 0)
                std::this_thread::yield();
        }
        const Report partial = run.snapshot();
        QVERIFY(ending == Ending::Cancelled && !partial.isComplete());
        QVERIFY(partial.tensors[99]->candidates[0].sums && !partial.tensors[98]->candidates[0].sums);
        QCOMPARE(parseCsv(tensorCsv(partial)).at(98).at("status"), "not-computed");

        QVERIFY(run.execute() == Ending::Finished && run.snapshot().isComplete());
        QCOMPARE(run.progress().doneTensors, 100U);
        QCOMPARE(run.progress().doneBytes, run.progress().totalBytes);
    }
};

QTEST_GUILESS_MAIN(TestAnalysis)
#include "tst_analysis.moc"
