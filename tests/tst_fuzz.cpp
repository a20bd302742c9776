// The fuzzers' seeds, and inputs that the program once got wrong.

#include "tests/fuzz/targets.h"
#include "tests/support/helpers.h"

using namespace ql;
using namespace ql::test;

class TestFuzz : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void seedsGetThroughToResults() {
        const Sandbox box;
        for (const FuzzTarget& target : fuzzTargets()) {
            const std::vector<std::string> seeds = target.seeds();
            const auto fruitful = std::ranges::count_if(seeds, [&](const std::string& seed) {
                unpack(target, seed, box / "input");
                return exercise(box / "input") > 0;
            });
            QVERIFY2(fruitful > 0 && fruitful >= std::ssize(seeds) * 9 / 10,
                     concat(target.name, ": ", fruitful, " of ", seeds.size()).c_str());
        }
    }

    void inputsThatFailedDoNotAgain_data() {
        QTest::addColumn<QString>("name");
        for (const auto& entry : fs::directory_iterator(fixture("fuzz")))
            QTest::newRow(entry.path().filename().c_str()) << asQString(entry.path().filename());
    }
    void inputsThatFailedDoNotAgain() {
        QFETCH(const QString, name);
        const Sandbox box;
        const auto target = std::ranges::find(fuzzTargets(), name.section(u'-', 0, 0).toStdString(), &FuzzTarget::name);
        QVERIFY(target != fuzzTargets().end());
        unpack(*target, readFile(fixture("fuzz") / name.toStdString()), box / "input");
        QVERIFY_THROWS_NO_EXCEPTION(exercise(box / "input"));
    }
};

QTEST_GUILESS_MAIN(TestFuzz)
#include "tst_fuzz.moc"
