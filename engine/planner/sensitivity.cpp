#include "engine/planner/sensitivity.h"

#include "engine/core/files.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>

namespace ql {
namespace {

using Table = std::map<std::string, std::vector<double>, std::less<>>;

const Table& table() {
    static const Table loaded = parseJson(readResource("planner/sensitivity.json"), "sensitivity.json");
    return loaded;
}

/// The table has the first block, three equal parts of those between, and the last.
size_t depthOf(int block, int blocks) {
    if (block == 0 || block + 1 == blocks)
        return block == 0 ? 0 : 4;
    return static_cast<size_t>(1 + int64_t{block - 1} * 3 / (blocks - 2));
}

} // namespace

void Sensitivities::count(const NameParts& place) {
    constexpr int kMost = 1 << 20;
    if (place.block)
        m_blocksOfStack[place.stack] = std::max(m_blocksOfStack[place.stack], std::min(*place.block, kMost) + 1);
    m_experts = std::max(m_experts, std::min(place.expert.value_or(0), kMost) + 1);
}

double Sensitivities::of(const Recipe& recipe, const NameParts& place) {
    if (!place.block)
        return recipe.parts.empty() || recipe.parts.front().name != "output" ? table().at("token_embd")[0] : 0;
    const int blocks = m_blocksOfStack.at(place.stack);
    double sum = 0;
    for (size_t part = 0; part < std::max<size_t>(recipe.parts.size(), 1); ++part) {
        const std::string role = recipe.parts.empty() ? "" : recipe.parts[part].name;
        auto found = table().find(withoutSuffix(withoutSuffix(role, "_exps"), "_shexp"));
        if (found == table().end() || found->first != role)
            m_unmeasured.insert(place.kind);
        if (found == table().end() || found->second.size() == 1)
            found = table().find("attn_output");
        sum += found->second[depthOf(std::min(*place.block, blocks - 1), blocks)];
    }
    return sum / blocks / (place.expert ? m_experts : 1);
}

double headSensitivity(double meanSquaredWeight, const std::vector<float>& finalGains) {
    constexpr double kUsual = 50; // the geometric mean of four models
    const double length = std::inner_product(finalGains.begin(), finalGains.end(), finalGains.begin(), 0.0);
    return std::isnormal(length) ? meanSquaredWeight * length / 2 : kUsual;
}

} // namespace ql
