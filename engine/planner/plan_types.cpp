#include "engine/planner/plan_types.h"

#include "engine/containers/block_types.h"
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/scheme.h"

#include <cmath>

namespace ql {
namespace {

using enum Rounding::Grid;

using enum Rounding::Search;

/// How a tool packs integer codes in groups.
struct Packing {
    std::vector<int> widths;
    bool hasZeroPoints = false;
    Rounding::Grid (*gridOf)(int bits);
    Scheme (*schemeOf)(int bits, int64_t group);
};

std::vector<PlanType> packedTypes(const Packing& packing) {
    constexpr int kScaleBits = 16;
    std::vector<PlanType> types;
    for (const int bits : packing.widths) {
        for (const int64_t group : {Rounding::kWholeRow, int64_t{128}, int64_t{64}, int64_t{32}}) {
            const bool isRow = group == Rounding::kWholeRow;
            const int64_t groupBits = group * bits + kScaleBits + (packing.hasZeroPoints ? bits : 0);
            types.push_back({.name = concat("W", bits, isRow ? "" : concat("G", group)),
                             .format = packing.schemeOf(bits, isRow ? Scheme::kWholeRow : group).name(),
                             .bits = bits,
                             .rounding = {packing.gridOf(bits), group},
                             .rowMultiple = std::max<int64_t>(group, 32),
                             .blockWeights = group,
                             .blockBytes = static_cast<double>(groupBits) / 8});
        }
    }
    types.push_back({"W16"});
    return types;
}

std::vector<PlanType> autoRoundTypes(Rounding::Grid (*gridOf)(int)) {
    return packedTypes(
        {{2, 3, 4, 8}, true, gridOf, [](int bits, int64_t group) { return Scheme::ofUnsigned("gptq", bits, group); }});
}

/// The widths that vLLM has kernels for.
std::vector<PlanType> llmCompressorTypes() {
    return packedTypes({{4, 8},
                        false,
                        [](int /*bits*/) { return Straddling; },
                        [](int bits, int64_t group) { return Scheme::ofSigned("ct", bits, group); }});
}

PlanType ggmlType(std::string_view name, int bits, Rounding rounding, bool needsImportance = false) {
    const BlockType& block = *std::ranges::find(kBlockTypes, name, &BlockType::name);
    return {.name = std::string(name),
            .format = std::string(name),
            .bits = bits,
            .rounding = rounding,
            .rowMultiple = block.values,
            .blockWeights = block.values,
            .blockBytes = static_cast<double>(block.bytes),
            .needsImportance = needsImportance};
}

/// docs/planning.md says how the factors of the codebooks were measured.
std::vector<PlanType> ggmlTypes() {
    const auto codebook = [](int64_t group, float errorFactor, float gain) {
        return Rounding{.grid = FullRange, .group = group, .search = Always, .codebook = {{errorFactor, gain}}};
    };
    return {ggmlType("IQ2_XXS", 2, codebook(32, 1.02F, 1), true),
            ggmlType("IQ2_XS", 2, codebook(16, 0.98F, 1), true),
            ggmlType("IQ2_S", 2, codebook(16, 0.82F, 0.9875F), true),
            ggmlType("Q2_K", 2, {Minimum, 16, Always, 15}),
            ggmlType("IQ3_XXS", 3, codebook(32, 1.10F, 1.0125F), true),
            ggmlType("IQ3_S", 3, codebook(32, 0.81F, 1.033F)),
            ggmlType("Q3_K", 3, {FullRange, 16, Always, 32}),
            ggmlType("IQ4_XS", 4, {NonLinear, 32, Always, 32}),
            ggmlType("Q4_K", 4, {Minimum, 32, Always, 63}),
            ggmlType("IQ4_NL", 4, {NonLinear, 32, Always}),
            ggmlType("Q4_0", 4, {FullRange, 32, WithImportance}),
            ggmlType("Q4_1", 4, {Minimum, 32, WithImportance}),
            ggmlType("Q5_K", 5, {Minimum, 32, Always, 63}),
            ggmlType("Q5_0", 5, {FullRange, 32, WithImportance}),
            ggmlType("Q5_1", 5, {Minimum, 32, WithImportance}),
            ggmlType("Q6_K", 6, {FullRange, 16, Always, 128}),
            ggmlType("Q8_0", 8, {Symmetric}),
            {"F16"}};
}

} // namespace

Quantizer quantizerNamed(std::string_view name) {
    const auto* found = std::ranges::find(kQuantizerNames, lowerCase(name));
    if (found == kQuantizerNames.end())
        throw Error(concat("'", name, "' is not a quantizer; those are ", join(kQuantizerNames, ", ")));
    return static_cast<Quantizer>(found - kQuantizerNames.begin());
}

uint64_t PlanType::bytesOf(Extent extent) const {
    const double ofRow = blockWeights == Rounding::kWholeRow
                             ? blockBytes + static_cast<double>(extent.cols * bits) / 8
                             : blockBytes * static_cast<double>(ceilDiv(extent.cols, blockWeights));
    return static_cast<uint64_t>(std::llround(ofRow * static_cast<double>(extent.rows)));
}

const std::vector<PlanType>& typesOf(Quantizer quantizer) {
    // auto-round's own format has no asymmetric 8 bits.
    static const std::array types{autoRoundTypes([](int /*bits*/) { return FullRange; }),
                                  autoRoundTypes([](int bits) { return bits == 8 ? FullRange : ZeroPoint; }),
                                  ggmlTypes(), llmCompressorTypes()};
    return types.at(static_cast<size_t>(quantizer));
}

TypeId typeNamed(Quantizer quantizer, std::string_view name) {
    std::vector<std::string_view> names;
    for (const PlanType& type : typesOf(quantizer)) {
        if (type.name == upperCase(name))
            return static_cast<TypeId>(names.size());
        names.emplace_back(type.name);
    }
    throw Error(concat("'", name, "' is not a type of ", nameOf(quantizer), "; those are ", join(names, ", ")));
}

} // namespace ql
