#include "engine/forward/curvatures.h"

#include "engine/core/json.h"
#include "engine/forward/parameters.h"
#include "engine/matrix/arithmetic.h"
#include "engine/matrix/held.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <numeric>

namespace ql {
namespace {

MatrixPtr matrixOf(Curvature sums, int64_t scoredTokens) {
    // Rounding can leave a sum of squares a little below 0.
    for (std::vector<float>* side : {&sums.ofRows, &sums.ofColumns})
        std::ranges::replace_if(*side, [](float sum) { return sum < 0; }, 0.0F);
    const double total = std::accumulate(sums.ofRows.begin(), sums.ofRows.end(), 0.0);
    for (float& sum : sums.ofRows)
        sum = total == 0 ? 0 : static_cast<float>(sum / total);
    const Extent column{std::ssize(sums.ofRows), 1};
    return product(held(std::move(sums.ofRows), column), held(std::move(sums.ofColumns)),
                   1 / static_cast<float>(scoredTokens));
}

Json packed(const std::vector<float>& values) {
    std::vector<uint8_t> bytes(values.size() * sizeof(float));
    std::memcpy(bytes.data(), values.data(), bytes.size());
    return Json::binary(std::move(bytes));
}

std::vector<float> unpacked(const Json& bytes) {
    std::vector<float> values(bytes.get_binary().size() / sizeof(float));
    std::memcpy(values.data(), bytes.get_binary().data(), values.size() * sizeof(float));
    return values;
}

} // namespace

Curvature& Curvatures::sumsOf(const Role& role) {
    const Operand* holder = m_roles->holderOf(untied(*m_roles, role));
    const std::scoped_lock lock(m_mutex);
    return m_tensors[{holder->weight, holder->slice}][role];
}

void Curvatures::add(const Operation& operation, const Backflow& flow, Pass& pass) {
    const std::optional<CurvaturePart> part = operation.curvature(flow, pass);
    if (!part)
        return;
    const Parameter& parameter = *operation.parameters().front();
    Curvature& sums = sumsOf(parameter.role);
    sums.ofRows.resize(static_cast<size_t>(parameter.extent.rows));
    sums.ofColumns.resize(static_cast<size_t>(parameter.extent.cols));
    addTo(part->sums.ofRows, 1, sums.ofRows.data() + part->firstRow);
    addTo(part->sums.ofColumns, 1, sums.ofColumns.data() + part->firstColumn);
}

MatrixPtr Curvatures::of(const Operand& stored) const {
    const auto found = m_tensors.find({stored.weight, stored.slice});
    if (found == m_tensors.end())
        return nullptr;
    std::map<Role, MatrixPtr> parts;
    for (const auto& [role, sums] : found->second) {
        const MatrixPtr own = matrixOf(sums, m_scoredTokens);
        MatrixPtr& part = parts[untied(*m_roles, role)];
        part = part ? plus(part, own) : own;
    }
    return m_roles->inStoredLayout(parts);
}

std::vector<float> Curvatures::ofInputs(const Operand& stored) const {
    const auto found = m_tensors.find({stored.weight, stored.slice});
    if (found == m_tensors.end())
        return {};
    std::vector<float> total(found->second.begin()->second.ofColumns.size());
    for (const auto& [role, sums] : found->second)
        addTo(sums.ofColumns, 1, total.data());
    return total;
}

std::string Curvatures::bytes() const {
    Json all = Json::array();
    for (const auto& [tensor, parts] : m_tensors) {
        for (const auto& [role, sums] : parts)
            all.push_back({role.part, role.block.value_or(-1), role.expert.value_or(-1), packed(sums.ofRows),
                           packed(sums.ofColumns)});
    }
    return cborOf(all);
}

void Curvatures::restore(const std::string& bytes) {
    const auto indexIn = [](const Json& value) {
        return value < 0 ? std::nullopt : std::optional(value.get<int64_t>());
    };
    for (const Json& item : Json::from_cbor(bytes))
        sumsOf({item[0], indexIn(item[1]), indexIn(item[2])}) = {unpacked(item[3]), unpacked(item[4])};
}

} // namespace ql
