#include "engine/forward/trace.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <random>

namespace ql {
namespace {

constexpr float kLargestFloat16 = 65504;
/// Tokens start at so many different places in the signs, so that two large features do not always add up alike.
constexpr int64_t kSignOffsets = 1021;

std::vector<float> randomSigns(int64_t width) {
    std::mt19937 random(1); // every model must get the same
    std::vector<float> signs(static_cast<size_t>(width + kSignOffsets));
    std::ranges::generate(signs, [&] { return random() % 2 == 0 ? 1.0F : -1.0F; });
    return signs;
}

std::vector<float> sketchOf(const Activations& hidden, const Batch& batch, const std::vector<float>& signs) {
    const std::vector<int64_t>& scored = batch.scored();
    std::vector<float> sketch(scored.size() * Trace::kSketchWidth);
    forEachToken(std::ssize(scored), [&](int64_t index) {
        const float* ownSigns = signs.data() + index % kSignOffsets;
        for (int64_t first = 0; first < hidden.width(); first += Trace::kSketchWidth) {
            const int64_t count = std::min(Trace::kSketchWidth, hidden.width() - first);
            addProducts(hidden.features(scored[static_cast<size_t>(index)], first, count), ownSigns + first,
                        sketch.data() + index * Trace::kSketchWidth);
        }
    });
    return sketch;
}

struct Extremes {
    /// Also if only its squares overflow, as the next norm would.
    bool isNonFinite = false;
    bool isPastFloat16 = false;
};

Extremes extremesOf(const Activations& hidden) {
    std::atomic<bool> isNonFinite = false;
    std::atomic<bool> isPastFloat16 = false;
    forEachToken(hidden.tokens(), [&](int64_t token) {
        const Floats row = hidden.row(token);
        const float length = std::sqrt(dotOf(row, row.data()));
        if (!std::isfinite(length))
            isNonFinite = true;
        else if (length > kLargestFloat16 &&
                 std::ranges::any_of(row, [](float value) { return std::abs(value) > kLargestFloat16; }))
            isPastFloat16 = true;
    });
    return {isNonFinite, isPastFloat16};
}

} // namespace

Trace traceOf(const Network& network, Pass& pass) {
    const std::vector<float> signs = randomSigns(network.width());
    Trace trace;
    State state;
    for (int64_t block = -1; block < network.blocks(); ++block) {
        (block < 0 ? network.embedding() : network.block(block)).run(state, pass.batch.size(), pass);
        const Activations& hidden = state.at(Stream::Hidden);

        const Extremes extremes = extremesOf(hidden);
        if (extremes.isNonFinite) {
            trace.nonFiniteAt = Stage::ofHiddenState(trace.sketches.size());
            return trace;
        }
        if (extremes.isPastFloat16 && !trace.firstPastFloat16)
            trace.firstPastFloat16 = trace.sketches.size();
        trace.sketches.push_back(sketchOf(hidden, pass.batch, signs));
    }
    state[Stream::Hidden] = rowsOf(state.at(Stream::Hidden), pass.batch.scored(), pass.memory);
    network.finalNorm().run(state, std::ssize(pass.batch.scored()), pass);
    trace.lastStates = std::move(state.at(Stream::Hidden));
    return trace;
}

std::vector<double> driftBetween(const Trace& reference, const Trace& candidate) {
    std::vector<double> drift;
    for (const std::vector<float>& ours : candidate.sketches) {
        const std::vector<float>& theirs = reference.sketches.at(drift.size());
        double error = 0;
        double energy = 0;
        for (size_t i = 0; i < ours.size(); ++i) {
            const double difference = double{ours[i]} - theirs[i];
            error += difference * difference;
            energy += double{theirs[i]} * theirs[i];
        }
        drift.push_back(error == 0 ? 0 : std::sqrt(error / energy));
    }
    return drift;
}

// The bytes are floats: the index of the hidden state that passes float16's range, or -1; the sketches; the last
// states.

std::string bytesOf(const Trace& trace) {
    std::string bytes;
    const auto append = [&](Floats values) {
        bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    };
    append(std::array{trace.firstPastFloat16 ? static_cast<float>(*trace.firstPastFloat16) : -1});
    std::ranges::for_each(trace.sketches, append);
    for (int64_t token = 0; token < trace.lastStates.tokens(); ++token)
        append(trace.lastStates.row(token));
    return bytes;
}

std::optional<Trace> traceFromBytes(std::string_view bytes, const Network& network, Pass& pass) {
    const int64_t tokens = std::ssize(pass.batch.scored());
    const int64_t stages = network.blocks() + 1;
    const int64_t floats = 1 + tokens * (stages * Trace::kSketchWidth + network.width());
    if (std::ssize(bytes) != floats * int64_t{sizeof(float)})
        return std::nullopt;
    const auto take = [&](float* into, int64_t count) {
        const size_t size = static_cast<size_t>(count) * sizeof(float);
        std::memcpy(into, bytes.data(), size);
        bytes.remove_prefix(size);
    };
    Trace trace{.lastStates = Activations({tokens, network.width()}, pass.memory)};
    float firstPastFloat16 = 0;
    take(&firstPastFloat16, 1);
    if (firstPastFloat16 >= 0)
        trace.firstPastFloat16 = static_cast<size_t>(firstPastFloat16);
    for (int64_t stage = 0; stage < stages; ++stage)
        take(trace.sketches.emplace_back(tokens * Trace::kSketchWidth).data(), tokens * Trace::kSketchWidth);
    for (int64_t token = 0; token < tokens; ++token)
        take(trace.lastStates.at(token), network.width());
    return trace;
}

} // namespace ql
