#include "engine/planner/plan_types.h"

#include "engine/containers/block_types.h"
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/scheme.h"

#include <cmath>

namespace ql {
namespace {

using enum Rounding::Grid;

std::vector<PlanType> autoRoundTypes(Rounding::Grid grid) {
    std::vector<PlanType> types;
    for (const int bits : {2, 3, 4, 8}) {
        for (const int64_t group : {Rounding::kWholeRow, int64_t{128}, int64_t{64}, int64_t{32}}) {
            const bool isRow = group == Rounding::kWholeRow;
            // A group also has an F16 scale and a zero point.
            types.push_back({concat("W", bits, isRow ? "" : concat("G", group)),
                             Scheme::ofUnsigned("gptq", bits, isRow ? Scheme::kWholeRow : group).name(),
                             bits,
                             {grid, group},
                             std::max<int64_t>(group, 32),
                             group,
                             static_cast<double>((group + 1) * bits) / 8 + 2});
        }
    }
    types.push_back({"W16"});
    return types;
}

PlanType ggmlType(std::string_view name, int bits, Rounding rounding) {
    const BlockType& block = *std::ranges::find(kBlockTypes, name, &BlockType::name);
    return {std::string(name),
            std::string(name),
            bits,
            rounding,
            block.values,
            block.values,
            static_cast<double>(block.bytes)};
}

/// docs/planning.md says how the last number of each was measured.
std::vector<PlanType> ggmlTypes() {
    return {ggmlType("Q2_K", 2, {Minimum, 16, 15, 0.9F}),
            ggmlType("Q3_K", 3, {FullRange, 16, 32, 0.97F}),
            ggmlType("IQ4_XS", 4, {NonLinear, 32, 32, 0.96F}),
            ggmlType("Q4_K", 4, {Minimum, 32, 63, 0.91F}),
            ggmlType("IQ4_NL", 4, {NonLinear, 32, 0, 0.95F}),
            ggmlType("Q4_0", 4, {FullRange}),
            ggmlType("Q4_1", 4, {Minimum}),
            ggmlType("Q5_K", 5, {Minimum, 32, 63, 0.95F}),
            ggmlType("Q5_0", 5, {FullRange}),
            ggmlType("Q5_1", 5, {Minimum}),
            ggmlType("Q6_K", 6, {FullRange, 16, 128, 0.945F}),
            ggmlType("Q8_0", 8, {Symmetric}),
            {"F16"}};
}

} // namespace

uint64_t PlanType::bytesOf(Extent extent) const {
    const double ofRow = blockWeights == Rounding::kWholeRow
                             ? blockBytes + static_cast<double>(extent.cols * bits) / 8
                             : blockBytes * static_cast<double>(ceilDiv(extent.cols, blockWeights));
    return static_cast<uint64_t>(std::llround(ofRow * static_cast<double>(extent.rows)));
}

const std::vector<PlanType>& typesOf(Quantizer quantizer) {
    static const std::array types{autoRoundTypes(FullRange), autoRoundTypes(ZeroPoint), ggmlTypes()};
    return types.at(static_cast<size_t>(quantizer));
}

TypeId typeNamed(Quantizer quantizer, std::string_view name) {
    std::vector<std::string_view> names;
    for (const PlanType& type : typesOf(quantizer)) {
        if (type.name == upperCase(name))
            return static_cast<TypeId>(names.size());
        names.emplace_back(type.name);
    }
    throw Error(concat("'", name, "' is not a type of ", kQuantizerNames.at(static_cast<size_t>(quantizer)),
                       "; those are ", join(names, ", ")));
}

} // namespace ql
