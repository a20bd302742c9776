#include "engine/pairing/operand.h"

#include "engine/core/name_tables.h"
#include "engine/core/sorting.h"
#include "engine/core/text.h"
#include "engine/matrix/gathered.h"
#include "engine/matrix/transposed.h"

namespace ql {
namespace {

/// How many experts are stacked in a weight, if any. A damaged one still has the shape of its header.
std::optional<int64_t> bankSize(const Weight& weight) {
    constexpr int64_t kMaxExperts = 65536;
    const Shape& shape = weight.shape ? *weight.shape : weight.parts.front()->shape;
    const size_t rank = weight.name.ends_with("bias") ? 2 : 3;
    const bool isBank = shape.size() == rank && (weight.shape || weight.parts.size() == 1) && elementCount(shape) > 0 &&
                        shape.front() <= kMaxExperts && NameTables::builtIn().banks.matches(weight.name) &&
                        !splitName(weight.name).expert;
    return isBank ? std::optional(shape.front()) : std::nullopt;
}

std::string nameOfExpert(const std::string& bank, int64_t expert) {
    for (const std::string_view word : {"experts.", "switch_mlp."}) { // the second is MLX's
        if (const size_t at = bank.rfind(word); at != std::string::npos)
            return concat(bank.substr(0, at), "experts.", expert, ".", bank.substr(at + word.size()));
    }
    const size_t end = bank.ends_with(".bias") ? bank.size() - 5 : withoutSuffix(bank, ".weight").size();
    return concat(bank.substr(0, end), ".", expert, bank.substr(end));
}

} // namespace

std::optional<Shape> Operand::shape() const {
    if (assembly)
        return assembly->shape;
    if (weight == nullptr || !weight->shape)
        return std::nullopt;
    return Shape(weight->shape->begin() + (slice ? 1 : 0), weight->shape->end());
}

uint64_t Operand::storedBytes() const {
    if (assembly)
        return assembly->storedBytes;
    return weight->storedBytes() / static_cast<uint64_t>(slice && weight->shape ? weight->shape->front() : 1);
}

MatrixPtr Operand::open() const {
    return openAs(matrixExtent(shape().value()));
}

MatrixPtr Operand::openAs(Extent extent) const {
    if (assembly) {
        MatrixPtr matrix = assembly->open();
        if (matrix->extent() == extent)
            return matrix;
        if (matrix->extent() != Extent{extent.cols, extent.rows})
            throw Error({}, weight->name, "it cannot be laid out in the rows that are needed",
                        Error::Kind::Unsupported);
        return transposed(matrix);
    }
    if (!slice)
        return weight->open(*weight, extent);
    return gathered({weight->open(*weight, {extent.rows * weight->shape.value().front(), extent.cols})},
                    {{0, *slice * extent.rows, extent.rows}});
}

Steps Operand::steps() const {
    Steps all = isDecodable() ? weight->undone : Steps();
    if (isTied)
        all.push_back({Step::Kind::Tied, weight->name});
    if (slice)
        all.push_back({Step::Kind::Unstacked});
    if (assembly)
        all.insert(all.end(), assembly->steps.begin(), assembly->steps.end());
    return all;
}

void Operand::fail(const Problem& reason) {
    status = statusAfter(reason.kind);
    problem = reason;
}

std::vector<Unit> unitsOf(const Model& model) {
    size_t count = 0;
    for (const Weight& weight : model.weights())
        count += static_cast<size_t>(bankSize(weight).value_or(1));
    if (count > kMaxRows)
        throw Error(model.checkpoint().label, concat("it has more tensors and experts than the limit of ", kMaxRows));
    std::vector<Unit> units;
    units.reserve(count);
    for (const Weight& weight : model.weights()) {
        const std::optional<int64_t> experts = bankSize(weight);
        if (!experts)
            units.push_back({weight.name, {.weight = &weight}});
        for (int64_t expert = 0; expert < experts.value_or(0); ++expert)
            units.push_back({nameOfExpert(weight.name, expert), {.weight = &weight, .slice = expert}});
    }
    if (units.size() != model.weights().size())
        sortLarge(units, naturalLess, &Unit::name);
    return units;
}

} // namespace ql
