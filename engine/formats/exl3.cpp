// EXL3, by exllamav3. N outputs and M inputs are padded to multiples of 128:
//   trellis    I16 [M/16, N/16, 16K]   tiles of K bits a weight
//   suh, svh   F16 [M], [N]            a factor for each input and output; in old files su and sv, a sign bit each
//   mcg, mul1  I32                     optional: names the codebook, and holds its multiplier
// weight = svh * suh * (the tiles, with Hadamard transforms of 128 along both axes)

#include "engine/containers/small_tensors.h"
#include "engine/core/pattern.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/picked.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/formats/parts/rotation.h"
#include "engine/formats/parts/trellis.h"
#include "engine/matrix/scaled.h"

namespace ql {
namespace {

constexpr int64_t kRun = 128;

struct SignBits {
    const StoredTensor* tensor;
    Extent extent;

    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        return {tensor, extent.cols / 8, rect.inBlocksOf({1, 8})};
    }
    [[nodiscard]] static float valueAt(const PickedBytes& bytes, int64_t /*row*/, int64_t col) {
        return (bytes.at<uint8_t>(0, col / 8) >> col % 8 & 1) != 0 ? -1 : 1;
    }
};

/// The order in which a tensor core takes its operands.
int stepOf(int output, int input) {
    return output % 8 * 32 + input % 8 / 2 * 8 + output / 8 * 4 + input / 8 * 2 + input % 2;
}

MatrixPtr factorsOf(Layer& tensors, std::string_view name, int64_t count) {
    const StoredTensor* signs = tensors.find(withoutSuffix(name, "h"));
    if (signs != nullptr && tensors.find(name) == nullptr)
        return picked(SignBits{&ofShape(ofType(*signs, {DType::I16}), {count / 16}), {1, count}});
    return plainRow(ofFloats(tensors.need(name), count));
}

bool hasMarker(Layer& tensors, std::string_view name, uint32_t multiplier, const Weight& weight) {
    const StoredTensor* marker = tensors.find(name);
    if (marker == nullptr)
        return false;
    const Shape value = readIntegers(*marker);
    if (value.size() != 1 || static_cast<uint32_t>(value.front()) != multiplier)
        weight.refuse(concat("EXL3's ", name, " codebook with a multiplier of its own"));
    return true;
}

/// In these models exllamav3 multiplies some layers by a constant that only its own code holds.
void refuseFoldedConstants(const Weight& weight, const std::string& model) {
    static const Pattern layers(
        R"(^(laguna|mistral4) .*\.experts\.\d+\.up_proj|^mimo_v2\w* .*(o_proj|\.47\.mlp\.experts\.\d+\.up_proj))");
    if (layers.matches(concat(model, " ", weight.name)))
        weight.refuse(concat("the constant that EXL3 folds into this layer of ", model));
}

void describeLayer(Layer& tensors, Weight& weight) {
    const StoredTensor& tiles = ofType(tensors.need("trellis"), {DType::I16});
    const Shape& shape = tiles.shape;
    if (shape.size() == 2)
        weight.refuse("EXL3's format for embeddings");
    if (shape.size() != 3 || shape[0] * Trellis::kSide % kRun != 0 || shape[1] * Trellis::kSide % kRun != 0)
        throw tiles.error(concat("tiles of ", shapeText(shape), " do not make blocks of 128 x 128"));
    const bool isMcg = hasMarker(tensors, "mcg", Trellis::kMcgMultiplier, weight);
    const bool isMul1 = hasMarker(tensors, "mul1", Trellis::kMul1Multiplier, weight);
    if (isMcg && isMul1)
        throw tiles.error("it has the markers of two codebooks");
    // Only mul1 has half bits.
    const std::string bits = shortNumber(static_cast<double>(shape[2]) / 16);
    if (shape[2] % (isMul1 ? 8 : 16) != 0 || shape[2] < 16 || shape[2] > 128)
        weight.refuse(concat("EXL3 at ", bits, " bits"));
    using enum Trellis::Codebook;
    const Trellis trellis{.tensor = &tiles,
                          .extent = {shape[1] * Trellis::kSide, shape[0] * Trellis::kSide},
                          .words = shape[2] / 2,
                          .codebook = isMcg    ? Mcg
                                      : isMul1 ? Mul1
                                               : ThreeInstructions,
                          .roundsToHalf = true,
                          .isInputMajor = true,
                          .startsAtFirstWord = true,
                          .stepOf = stepOf};
    weight.shape = {trellis.extent.rows, trellis.extent.cols};
    weight.padding = kRun;
    weight.undone = {{Step::Kind::HadamardUndone}};
    weight.scheme = {.family = concat("exl3-", bits, "bit-",
                                      isMcg    ? "mcg"
                                      : isMul1 ? "mul1"
                                               : "3inst"),
                     .quantized = true,
                     .bits = static_cast<int>(shape[2] / 16)};
    weight.decodeWith([trellis, inputs = factorsOf(tensors, "suh", trellis.extent.cols),
                       outputs = factorsOf(tensors, "svh", trellis.extent.rows)] {
        return rowsTimes(columnsTimes(hadamardRotated(trellis(), {kRun, kRun}), inputs), outputs);
    });
}

} // namespace

void claimExl3(Claims& claims) {
    const std::string model = claims.config().textModelType;
    for (const std::string_view layer : claims.layersWith({"trellis", "suh", "svh"})) {
        claims.addLayer(layer, "trellis", [&](Layer& tensors, Weight& weight) {
            refuseFoldedConstants(weight, model);
            describeLayer(tensors, weight);
        });
        if (const StoredTensor* bias = claims.findFree(layer, "bias")) {
            claims.add(bias->name, {bias}, [](Weight& weight) {
                weight.bePlain();
                weight.padding = kRun;
            });
        }
    }
}

} // namespace ql
