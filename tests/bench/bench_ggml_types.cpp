// Times the comparison of an F16 GGUF with each block type, in one process: 134 M weights of random codes.

#include "tests/bench/timing.h"
#include "tests/support/helpers.h"

#include <iostream>
#include <random>

using namespace ql;
using namespace ql::test;

namespace {

constexpr int kTensors = 8;
constexpr int kRounds = 7;
constexpr Extent kExtent{4096, 4096};

/// Bit 6 is clear in every byte, which keeps any scale finite, and bit 5 is set, which keeps it from being tiny.
fs::path writeModel(const fs::path& path, uint32_t type, int64_t bytesPerTensor) {
    std::mt19937_64 random(type);
    std::string bytes(static_cast<size_t>(bytesPerTensor), '\0');
    for (size_t i = 0; i + 8 <= bytes.size(); i += 8) {
        const uint64_t word = (random() & 0xBFBFBFBFBFBFBFBF) | 0x2020202020202020;
        std::memcpy(&bytes[i], &word, sizeof word);
    }
    // These two have scales of eight exponent bits.
    for (size_t i = 0; type == 39 && i < bytes.size(); i += 17)
        bytes[i] = 120;
    for (size_t i = 3; type == 15 && i < bytes.size(); i += 292)
        bytes[i] = 0x3A;
    GgufFile file;
    for (int tensor = 0; tensor < kTensors; ++tensor)
        file.addTensor(concat("blk.", tensor, ".ffn_up.weight"), {kExtent.rows, kExtent.cols}, type, bytes);
    return file.save(path);
}

} // namespace

int main() try {
    const Sandbox box;
    const fs::path reference = writeModel(box / "f16.gguf", 1, 2 * kExtent.area());
    const auto write = [&](const char* name, const BlockType& type) {
        return writeModel(box / name, type.id, kExtent.area() / type.values * type.bytes);
    };
    const fs::path baseline = write("baseline.gguf", kBlockTypes.front());
    for (const BlockType& type : kBlockTypes) {
        const fs::path candidate = write("candidate.gguf", type);
        std::vector<double> times;
        std::vector<double> ratios;
        for (int round = 0; round < kRounds; ++round) {
            times.push_back(millisecondsOf([&] { analyse({reference, candidate}); }));
            ratios.push_back(millisecondsOf([&] { analyse({reference, baseline}); }) / times.back());
        }
        std::cout << concat(type.name, ": ",
                            fixedNumber(static_cast<double>(kTensors * kExtent.area()) / median(times) / 1e6, 2),
                            " G weights/s, ", fixedNumber(median(ratios), 2), " of Q4_0\n");
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
