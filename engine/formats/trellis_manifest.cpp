// The layers of trellis-everywhere; containers/manifest.cpp finds their arrays. For N outputs and M inputs:
//   bits      u32 [N/16 * M/16, 8K]   tiles of K bits a weight
//   su, isc   [M]                     a sign and a scale for each input
//   sv, osc   [N]                     and for each output
//   scale     [1]
// weight = all of these * (the tiles, with Hadamard transforms along both axes)

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/formats/parts/rotation.h"
#include "engine/formats/parts/trellis.h"
#include "engine/matrix/scaled.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <numeric>

namespace ql {
namespace {

constexpr int64_t kLongestRun = 128;

void describeLayer(Layer& tensors, Weight& weight, const Json& entry) {
    const StoredTensor& tiles = ofType(tensors.need("bits"), {DType::U32});
    const auto size = [&](std::string_view key, int64_t multiple, int64_t most) {
        const int64_t value = integerOf(member(entry, key)).value_or(0);
        if (value <= 0 || value > most || value % multiple != 0)
            throw Error("manifest.json", tensors.name(), concat("it has no valid ", key));
        return value;
    };
    const auto bits = static_cast<int>(size("K", 1, 8));
    const Trellis trellis{.tensor = &tiles,
                          .extent = {size("n_out", Trellis::kSide, 1 << 30), size("k_in", Trellis::kSide, 1 << 30)},
                          .words = 8 * bits,
                          .stepOf = [](int output, int input) { return 16 * output + input; }};
    const auto [outputs, inputs] = trellis.extent;
    ofShape(tiles, {outputs * inputs / 256, trellis.words});
    // Only the run along the inputs is stored.
    const Extent runs{std::gcd(outputs, kLongestRun), size("block", 2, kLongestRun)};
    if (!std::has_single_bit(static_cast<uint64_t>(runs.cols)) || inputs % runs.cols != 0)
        throw Error("manifest.json", tensors.name(),
                    concat("its block of ", runs.cols, " does not fit ", inputs, " inputs"));
    const auto row = [&](std::string_view name, int64_t count) {
        return plainRow(ofFloats(tensors.need(name), count));
    };
    weight.shape = {outputs, inputs};
    weight.undone = {{Step::Kind::HadamardUndone}};
    weight.scheme = {.family = concat("trellis-", bits, "bit"), .quantized = true, .bits = bits};
    weight.decodeWith([trellis, runs, ofInputs = columnsTimes(row("su", inputs), row("isc", inputs)),
                       ofOutputs = rowsTimes(columnsTimes(row("sv", outputs), row("osc", outputs)), row("scale", 1))] {
        return rowsTimes(columnsTimes(hadamardRotated(trellis(), runs), ofInputs), ofOutputs);
    });
}

} // namespace

void claimTrellisManifest(Claims& claims) {
    const auto& entries = claims.checkpoint().manifestLayers;
    if (!entries)
        return;
    for (const std::string_view layer : claims.layersWith({"bits", "isc", "osc"})) {
        claims.addLayer(layer, "bits", [&](Layer& tensors, Weight& weight) {
            describeLayer(tensors, weight, member(*entries, layer));
        });
    }
}

} // namespace ql
