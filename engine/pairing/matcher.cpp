#include "engine/pairing/matcher.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/pairing/name_matching.h"

#include <unordered_map>

namespace ql {
namespace {

bool onlyOneIsPacked(const Operand& one, const Operand& other) {
    return one.isRepacked() != other.isRepacked();
}

/// exllamav3 stores fused projections one by one.
bool isUnfused(const Model& model) {
    return model.checkpoint().config.method() == "exl3";
}

} // namespace

Matcher::Matcher(const Model& reference, const std::vector<Unit>& wanted, const Model& candidate)
    : units(unitsOf(candidate)), matches(wanted.size()), isUsed(units.size()), m_reference(reference), m_wanted(wanted),
      m_candidate(candidate) {
    matchByName(); // also across containers: GGUFs of diffusion models keep their names
    if (std::ranges::contains(matches, nullptr, &Operand::weight) && std::ranges::contains(isUsed, false))
        matchByParts();
}

std::optional<Shape> Matcher::shapeWithoutPadding(const std::string& name, const Operand& reference,
                                                  const Operand& candidate) {
    if (!reference.isDecodable() || !candidate.isDecodable())
        return std::nullopt;
    const Shape ours = candidate.shape().value();
    const Shape theirs = reference.shape().value();
    if (ours == theirs || ours.size() != theirs.size())
        return std::nullopt;
    Shape least = ours;
    std::ranges::transform(ours, theirs, least.begin(), std::ranges::min);
    const bool fits =
        (isPaddingOf(candidate, least) && isPaddingOf(reference, least)) || differInVocabulary(name, theirs, ours);
    return fits ? std::optional(least) : std::nullopt;
}

bool Matcher::differInVocabulary(const std::string& name, const Shape& theirs, const Shape& ours) {
    return m_reference.isGguf() != m_candidate.isGguf() && ours.size() == 2 && theirs.size() == 2 &&
           ours[0] != theirs[0] && ours[1] == theirs[1] && std::min(ours[0], theirs[0]) > 1 && ours[1] > 1 &&
           architecture().recipeOf(name, m_reference.isGguf()).recipe->mayBePadded;
}

Architecture& Matcher::architecture() {
    if (!m_architecture)
        m_architecture.emplace((m_candidate.isGguf() ? m_candidate : m_reference).checkpoint(),
                               m_reference.isGguf() || m_candidate.isGguf());
    return *m_architecture;
}

void Matcher::matchByName() {
    const std::vector<std::optional<size_t>> found = matchNames(m_wanted, units);
    for (size_t i = 0; i < found.size(); ++i) {
        // An expert that one side has packed may be transposed on the other, which only its recipe knows.
        if (found[i] && (!m_wanted[i].operand.slice || m_reference.isGguf() ||
                         !onlyOneIsPacked(m_wanted[i].operand, units[*found[i]].operand))) {
            matches[i] = units[*found[i]].operand;
            isUsed[*found[i]] = true;
        }
    }
    transposeConv1d();
}

/// GPT-2 keeps its layers as [inputs, outputs], and quantizers pack them the other way.
void Matcher::transposeConv1d() {
    const NameTables& tables = NameTables::builtIn();
    bool applies = std::ranges::count(tables.conv1dModels, m_reference.checkpoint().config.modelType) +
                       std::ranges::count(tables.conv1dModels, m_candidate.checkpoint().config.modelType) >
                   0;
    std::vector<Operand*> layers;
    for (size_t i = 0; i < matches.size(); ++i) {
        const Operand& reference = m_wanted[i].operand;
        if (!reference.isDecodable() || !matches[i].isDecodable() || !onlyOneIsPacked(reference, matches[i]) ||
            !tables.conv1dLayers.matches(m_wanted[i].name))
            continue;
        layers.push_back(&matches[i]);
        // Without a config, layers that are not square give the layout away.
        applies |=
            reference.shape() != matches[i].shape() && reference.shape() == transposedOperand(matches[i]).shape();
    }
    if (!applies)
        return;
    for (Operand* layer : layers)
        *layer = transposedOperand(*layer);
}

/// Between two Hugging Face models, only experts and EXL3's projections are stored in more than one way.
PlacedRecipe Matcher::recipeOf(const Unit& unit, const Model& model) {
    static const Recipe unknown;
    if (!m_reference.isGguf() && !m_candidate.isGguf() && !splitName(unit.name).expert && !isUnfused(m_reference) &&
        !isUnfused(m_candidate))
        return {&unknown, {}};
    return architecture().recipeOf(unit.name, model.isGguf(), unit.operand.slice.has_value());
}

void Matcher::matchByParts() {
    std::unordered_map<std::string, std::pair<size_t, Ingredient>> offered;
    for (size_t i = 0; i < units.size(); ++i) {
        const PlacedRecipe placed = isUsed[i] ? PlacedRecipe() : recipeOf(units[i], m_candidate);
        for (size_t part = 0; placed.recipe != nullptr && part < placed.recipe->parts.size(); ++part)
            offered.try_emplace(placed.keyOf(part), i, Ingredient{&units[i].operand, *placed.recipe, part});
    }
    for (size_t i = 0; i < matches.size() && !offered.empty(); ++i) {
        if (matches[i].weight != nullptr)
            continue;
        const PlacedRecipe placed = recipeOf(m_wanted[i], m_reference);
        std::vector<Ingredient> sources;
        std::vector<size_t> used;
        for (size_t part = 0; part < placed.recipe->parts.size(); ++part) {
            if (const auto found = offered.find(placed.keyOf(part)); found != offered.end()) {
                used.push_back(found->second.first);
                sources.push_back(found->second.second);
            }
        }
        if (sources.empty() || sources.size() < placed.recipe->parts.size())
            continue;
        for (const size_t unit : used)
            isUsed[unit] = true;
        matches[i] = putTogether(m_wanted[i], *placed.recipe, sources);
    }
}

Operand Matcher::putTogether(const Unit& wanted, const Recipe& recipe, const std::vector<Ingredient>& sources) {
    const auto damaged =
        std::ranges::find_if(sources, [](const Ingredient& source) { return !source.operand->isDecodable(); });
    if (damaged != sources.end())
        return *damaged->operand;
    if (!wanted.operand.isDecodable() ||
        differInVocabulary(wanted.name, wanted.operand.shape().value(), sources.front().operand->shape().value()))
        return *sources.front().operand;
    const bool isUnverified = !architecture().isKnown();
    if (isUnverified) {
        note = concat(
            "the architecture '", architecture().name(),
            "' is not in the tables, so its tensors were paired by the common names and its layout is unverified. "
            "An SNR near or below 0 dB may be rows that the converter reordered, not quantization error");
    }
    return assemble({&wanted.operand, recipe}, sources, architecture().sizes(), isUnverified);
}

} // namespace ql
