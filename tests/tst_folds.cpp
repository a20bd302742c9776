// When scale that moved between tensors is taken out again, and when it is not. tst_formats has AutoAWQ's own output.

#include "engine/analysis/zoom.h"
#include "engine/report/metrics.h"
#include "tests/support/helpers.h"

using namespace ql;
using namespace ql::test;

namespace {

constexpr int64_t kHidden = 48;
constexpr int64_t kInner = 80;

/// Powers of two, so that folding them is exact.
float scaleOf(int64_t index) {
    return std::ldexp(1.0F, static_cast<int>(index * 7 % 5) - 2);
}

/// A norm, and the gated feed-forward layer behind it.
struct Block {
    std::vector<float> norm = std::vector<float>(kHidden, 1.5F);
    std::vector<float> up = randomWeights({kInner, kHidden}, 1);
    std::vector<float> down = randomWeights({kHidden, kInner}, 2);

    Block& divideNorm() {
        for (int64_t k = 0; k < kHidden; ++k)
            norm[k] /= scaleOf(k);
        return *this;
    }
    Block& foldNorm() {
        for (int64_t i = 0; i < kInner * kHidden; ++i)
            up[i] *= scaleOf(i % kHidden);
        return divideNorm();
    }
    Block& foldRows() {
        for (int64_t i = 0; i < kInner * kHidden; ++i) {
            up[i] /= scaleOf(i / kHidden);
            down[i] *= scaleOf(i % kInner);
        }
        return *this;
    }
    Block& addNoise() {
        std::ranges::transform(up, randomWeights({kInner, kHidden}, 3), up.begin(),
                               [](float w, float e) { return w + e / 16; });
        return *this;
    }

    [[nodiscard]] fs::path save(const fs::path& folder) const {
        return ModelFile()
            .addF32("layers.0.post_attention_layernorm.weight", {kHidden}, norm)
            .addF32("layers.0.mlp.up_proj.weight", {kInner, kHidden}, up)
            .addF32("layers.0.mlp.down_proj.weight", {kHidden, kInner}, down)
            .save(folder);
    }
};

/// Of down_proj, up_proj and the norm.
QString transformsOf(const Report& report, size_t candidate = 0) {
    QStringList transforms;
    for (const RecordPtr& record : report.tensors)
        transforms << qs(textOf(record->candidates[candidate].steps));
    return transforms.join(u'|');
}

double worstErrorOf(const Report& report) {
    double worst = 0;
    for (const RecordPtr& record : report.tensors)
        worst = std::max(worst, metric("relative_l2").of(record->candidates[0]).value());
    return worst;
}

} // namespace

class TestFolds : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eitherSideMayBeFolded() {
        const Sandbox box;
        const fs::path plain = Block().save(box / "plain");
        const fs::path folded = Block().foldNorm().foldRows().save(box / "folded");
        for (const Report& report : {analyse({plain, folded}), analyse({folded, plain})}) {
            QCOMPARE(transformsOf(report),
                     "inputs unfolded from up_proj|inputs unfolded from post_attention_layernorm; "
                     "outputs unfolded|outputs unfolded");
            QVERIFY(worstErrorOf(report) < 1e-6);
        }
    }

    void noiseIsNotTakenForAFoldOfRows() {
        const Sandbox box;
        const Report report = analyse({Block().save(box / "r"), Block().addNoise().foldNorm().save(box / "c")});
        QCOMPARE(transformsOf(report), "|inputs unfolded from post_attention_layernorm|outputs unfolded");
        QCOMPARE(worstErrorOf(report), worstErrorOf(analyse({box / "r", Block().addNoise().save(box / "n")})));
    }

    void aNormThatChangedAloneIsAnError() {
        const Sandbox box;
        const Report report = analyse({Block().save(box / "r"), Block().divideNorm().save(box / "c")});
        QCOMPARE(transformsOf(report), "||");
        QVERIFY(worstErrorOf(report) > 1);
    }

    void otherWeightsAreNotUnfolded() {
        const Sandbox box;
        Block other{.up = randomWeights({kInner, kHidden}, 9)};
        QCOMPARE(transformsOf(analyse({Block().save(box / "r"), other.foldNorm().save(box / "c")})), "||");
    }

    void eachCandidateHasFoldsOfItsOwn() {
        const Sandbox box;
        const Report report = analyse({Block().save(box / "r"), Block().foldNorm().save(box / "a"), box / "r"});
        QVERIFY_CONTAINS(transformsOf(report, 0), "unfolded");
        QCOMPARE(transformsOf(report, 1), "||");
    }

    void oneTensorAloneAndItsZoomAreUnfoldedToo() {
        const Sandbox box;
        const Comparison comparison(std::make_shared<Model>(Block().save(box / "r")),
                                    {std::make_shared<Model>(Block().foldNorm().foldRows().save(box / "c"))},
                                    {.only = Pattern("down_proj")});
        const Job& job = comparison.jobs().at(0);
        QVERIFY_CLOSE(probeWeight(job.candidates[0], 3, 5).value, Block().down[3 * kInner + 5], 1e-7);
        const CellMap errors = zoom({job.candidates.data(), &job.reference}, {0, 0, kHidden, kInner}, {1, 1});
        QVERIFY(errors.peak.at(0) < 1e-7);
        const std::array first{kFirstCandidate};
        const TensorRecord once = measureInFull(job, *comparison.outline().tensors[0], first);
        QCOMPARE(textOf(measureInFull(job, once, first).candidates[0].steps), "inputs unfolded from up_proj");
    }
};

QTEST_GUILESS_MAIN(TestFolds)
#include "tst_folds.moc"
