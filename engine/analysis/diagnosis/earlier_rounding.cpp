#include "engine/analysis/diagnosis/earlier_rounding.h"

#include "engine/analysis/diagnosis/rounding.h"

#include <bit>
#include <cmath>

namespace ql {
namespace {

constexpr int64_t kSampleSize = 1024;
constexpr size_t kNf4Block = 64;
constexpr auto kNf4Levels = std::to_array<double>({-1, -0.6962, -0.5251, -0.3949, -0.2844, -0.1848, -0.0911, 0, 0.0796,
                                                   0.1609, 0.2461, 0.3379, 0.4407, 0.5626, 0.7230, 1});

/// Also finds weights that were moved a little afterwards, as by merging a QLoRA adapter.
bool liesOnNf4Levels(std::span<const float> values) {
    double distance = 0;
    size_t count = 0;
    for (size_t first = 0; first + kNf4Block <= values.size(); first += kNf4Block) {
        const double peak = peakOf(values.subspan(first, kNf4Block));
        for (const float value : values.subspan(first, kNf4Block)) {
            // Any block has its peak at 1, and a heavy-tailed one most of the rest near 0.
            if (const double level = value / peak; std::abs(level) > kNf4Levels[8] && std::abs(level) < 0.9) {
                const auto* above = std::ranges::upper_bound(kNf4Levels, level);
                distance += std::min(*above - level, level - above[-1]) / (*above - above[-1]);
                ++count;
            }
        }
    }
    // Weights that ignore the levels lie a quarter of the way between two, on average.
    return count >= values.size() / 4 && distance < 0.15 * static_cast<double>(count);
}

/// The mean number of different values in runs of `length`.
double levelsIn(std::span<const float> values, size_t length) {
    constexpr int kHashBits = 13;
    std::vector<uint16_t> runOfHash(size_t{1} << kHashBits);
    size_t levels = 0;
    const size_t runs = values.size() / length;
    for (size_t i = 0; i < runs * length; ++i) {
        const auto run = static_cast<uint16_t>(i / length + 1);
        levels +=
            std::exchange(runOfHash[std::bit_cast<uint32_t>(values[i]) * 0x9E3779B1U >> (32 - kHashBits)], run) != run
                ? 1
                : 0;
    }
    return static_cast<double>(levels) / static_cast<double>(runs);
}

} // namespace

std::optional<Diagnosis> findEarlierRounding(const MatrixPtr& matrix, const std::stop_token& stop) {
    const auto [rows, cols] = matrix->extent();
    if (cols % 32 != 0 || rows * cols < 4 * kSampleSize)
        return std::nullopt;
    const Patch patch(matrix, {rows / 2 / 2 * 2, 0, ceilDiv(kSampleSize, cols), kSampleSize}, stop);
    const std::vector<float>& values = patch.values();
    // Pruned and unused rows have few values too.
    if (std::ranges::count(values, 0.0F) >= std::ssize(values) / 2 ||
        !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        return std::nullopt;
    if (liesOnNf4Levels(values))
        return Diagnosis{.symptom = Symptom::Nf4Levels, .amount = 4};
    // 32 weights in bf16 have about 31 values, 512 about 390, and 1,024 about 620.
    if (const double levels = levelsIn(values, 32); levels > 1.5 && levels <= 16)
        return Diagnosis{.symptom = Symptom::FewLevels, .amount = 4};
    if (cols >= 512 && levelsIn(values, static_cast<size_t>(patch.rect().cols)) <= 200)
        return Diagnosis{.symptom = Symptom::FewLevels, .amount = 8};
    return std::nullopt;
}

} // namespace ql
