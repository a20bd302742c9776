// Times the comparison of a BF16 model with each format, in one process, taking turns with 4-bit GPTQ.
// usage: bench_formats [PATTERN [ROWS COLUMNS [DIR]]]      With DIR, the models stay there for the other benchmarks.

#include "tests/bench/timing.h"
#include "tests/support/helpers.h"
#include "tests/support/random_formats.h"

#include <iostream>

using namespace ql;
using namespace ql::test;

int main(int count, char** words) try {
    constexpr int64_t kWeights = 1 << 27;
    constexpr int kRounds = 9;
    const Sandbox box;
    const Pattern wanted(count > 1 ? words[1] : "");
    const Extent extent = count > 3 ? Extent{std::stoll(words[2]), std::stoll(words[3])} : Extent{4096, 4096};
    const fs::path root = count > 4 ? words[4] : box / "models";
    const auto layers = static_cast<int>(ceilDiv(kWeights, extent.area()));
    const auto write = [&](const std::string& format) {
        return std::vector{writeRandomReference(root / format / "reference", format, layers, extent),
                           writeRandomModel(root / format / "candidate", format, layers, extent)};
    };
    const auto time = [](const std::vector<fs::path>& paths) {
        return millisecondsOf([&] {
            if (analyse(paths).hasFailures())
                throw Error(paths.back().string(), "does not decode");
        });
    };
    const std::vector<std::string> formats = randomFormatNames();
    const std::vector<fs::path> baseline = write(formats.front());
    for (const std::string& format : formats) {
        if (!wanted.matches(format))
            continue;
        const std::vector<fs::path> paths = write(format);
        std::vector<double> times;
        std::vector<double> ratios;
        for (int round = 0; round < kRounds; ++round) {
            times.push_back(time(paths));
            ratios.push_back(time(baseline) / times.back());
        }
        std::cout << concat(format, ": ",
                            fixedNumber(static_cast<double>(layers * extent.area()) / median(times) / 1e6, 2),
                            " G weights/s, ", fixedNumber(median(ratios), 2), " of GPTQ\n");
        if (count <= 4 && format != formats.front())
            fs::remove_all(root / format);
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
