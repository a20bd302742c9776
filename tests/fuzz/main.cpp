// usage: FUZZ_TARGET=NAME [FUZZ_SEEDS=DIR] quantloupe_fuzz [libFuzzer's arguments]
// It first writes the target's seeds into FUZZ_SEEDS. tests/fuzz/run.sh runs every target.

#include "tests/fuzz/targets.h"
#include "tests/support/helpers.h"

#include <QRegularExpression>

#include <random>

using namespace ql;
using namespace ql::test;

namespace {

const FuzzTarget& target() {
    static const auto found = std::ranges::find(fuzzTargets(), qgetenv("FUZZ_TARGET").toStdString(), &FuzzTarget::name);
    if (found == fuzzTargets().end())
        throw std::invalid_argument("FUZZ_TARGET names none of the targets in tests/fuzz/seeds.cpp");
    return *found;
}

/// Changed at random, text nearly always stops at its parser. This changes a whole number, word or line.
QString withOneTokenChanged(QString text, std::mt19937& random) {
    static const std::array tokens{QRegularExpression(R"(-?\d+(\.\d+(e-?\d+)?)?)"), QRegularExpression(R"(\w+)"),
                                   QRegularExpression(R"(".*?"|\[[^\[\]]*\]|\{[^{}]*\}|true|false|\d+)"),
                                   QRegularExpression(".*\n")};
    static const QStringList odd =
        QStringLiteral(
            "0 1 -1 2 3 16 31 33 128 65536 999999999 2147483647 4294967296 17592186044416 9007199254740991 "
            "0.5 1e308 1e-320 NaN null [] {} \"\" \"inf\" \"nan\" U8 I8 I32 U32 I64 F64 F8_E4M3 F8_E8M0 BOOL")
            .split(u' ');
    const size_t kind = random() % tokens.size();
    QList<QRegularExpressionMatch> found;
    for (const QRegularExpressionMatch& match : tokens.at(kind).globalMatch(text))
        found << match;
    if (found.isEmpty())
        return text;
    const auto any = [&](const auto& list) {
        return list[static_cast<qsizetype>(random() % static_cast<size_t>(list.size()))];
    };
    const QRegularExpressionMatch chosen = any(found);
    const double number = chosen.captured().toDouble();
    const QStringList choices{any(odd), any(found).captured(),
                              kind == 0
                                  ? QString::number(any(QList{number + 1, number - 1, number * 2, number / 2}), 'g', 17)
                                  : chosen.captured().repeated(2 * (kind == 3 ? any(QList{0, 1}) : 0))};
    // A size is of no use unless the tensors that go with it have it too.
    if (kind < 2 && random() % 3 == 0)
        return text.replace(QRegularExpression("(?<!\\d)" + QRegularExpression::escape(chosen.captured()) + "(?!\\d)"),
                            any(choices));
    return text.replace(chosen.capturedStart(), chosen.capturedLength(), any(choices));
}

} // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t mostSize);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t mostSize, unsigned seed) {
    std::mt19937 random(seed);
    if (random() % 2 == 0)
        return LLVMFuzzerMutate(data, size, mostSize);
    const QByteArray changed =
        withOneTokenChanged(QString::fromLatin1(QByteArrayView(data, static_cast<qsizetype>(size))), random)
            .toLatin1()
            .left(static_cast<qsizetype>(mostSize));
    return static_cast<size_t>(std::ranges::copy(changed, data).out - data);
}

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
    if (const fs::path folder = qgetenv("FUZZ_SEEDS").toStdString(); !folder.empty()) {
        for (int number = 0; const std::string& seed : target().seeds())
            writeFile(folder / concat("seed-", ++number), seed);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const Sandbox box;
    unpack(target(), {reinterpret_cast<const char*>(data), size}, box / "input");
    exercise(box / "input");
    return 0;
}
