#include "engine/forward/parameters.h"

#include "engine/matrix/rounded.h"

namespace ql {
namespace {

MatrixPtr roundedTo(const Scheme& scheme, MatrixPtr matrix) {
    if (hasGrid(scheme)) {
        const int64_t group = groupLength(scheme, matrix->extent().cols);
        return roundedToGrid(std::move(matrix), std::clamp(scheme.bits, 1, 16), group);
    }
    return scheme.mantissaBits > 0 ? roundedToMantissa(std::move(matrix), scheme.mantissaBits) : matrix;
}

/// The tensor in which another model stores what has `role` here. Phi-3's gate is stored with its `ffn_up`, or by
/// itself.
const Operand* counterpartIn(const Roles& other, const Role& role) {
    const Operand* holder = other.holderOf(untied(other, role));
    return holder == nullptr && role.part == "ffn_gate" ? other.holderOf({"ffn_up", role.block}) : holder;
}

} // namespace

Parameters Parameters::ofBlock(int64_t block) const {
    Parameters inner = *this;
    inner.m_block = block;
    return inner;
}

Parameters Parameters::ofExpert(int64_t expert) const {
    Parameters inner = *this;
    inner.m_expert = expert;
    return inner;
}

Role Parameters::roleOf(std::string_view part) const {
    return {std::string(part), m_block, m_expert};
}

Parameter Parameters::matrix(std::string_view part, int64_t rows, int64_t cols) const {
    const Role role = roleOf(part);
    const Extent extent{rows, cols};
    if (onlyLists()) {
        m_source.needs->push_back({role, extent});
        return {extent, {}, role};
    }
    const Role stored = untied(m_source.roles, role);
    Operand operand = m_source.roles.operandOf(stored, shapeOfParameter(extent));
    if (m_source.used != nullptr)
        m_source.used->insert(stored);
    const Operand* example = m_source.roundedLike == nullptr ? nullptr : counterpartIn(*m_source.roundedLike, role);
    const auto open = [operand = std::move(operand), extent, example] {
        const MatrixPtr matrix = operand.openAs(extent);
        return example == nullptr ? matrix : roundedTo(example->scheme(), matrix);
    };
    return {extent, open, role};
}

std::optional<Parameter> Parameters::vectorIfAny(std::string_view part, int64_t size) const {
    return has(part) ? std::optional(vector(part, size)) : std::nullopt;
}

void Parameters::passOver(std::string_view part) const {
    if (m_source.used != nullptr)
        m_source.used->insert(roleOf(part));
}

Shape shapeOfParameter(Extent extent) {
    return extent.rows == 1 ? Shape{extent.cols} : Shape{extent.rows, extent.cols};
}

Role untied(const Roles& roles, const Role& role) {
    const bool isHead = role.part == "output";
    // transformers leaves the key out of a config when it has its default, which is to tie.
    const bool ties = roles.describer().config.tiesEmbeddings.value_or(true);
    if (!ties || !(isHead || role.part == "token_embd") || roles.holderOf(role) != nullptr)
        return role;
    return {isHead ? "token_embd" : "output"};
}

} // namespace ql
