#include "engine/pairing/architecture.h"

#include "engine/core/files.h"
#include "engine/core/name_tables.h"
#include "engine/core/names.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

const Json& tables() {
    static const Json root = parseJson(readResource("pairing/architectures.json"), "architectures.json");
    return root;
}

/// Keeps each compiled pattern, because compiling the tables takes as long as reading a small model's tokenizer.
Pattern whole(const std::string& pattern) {
    static std::mutex mutex;
    static std::map<std::string, Pattern> compiled;
    const std::scoped_lock lock(mutex);
    // Anchor::Whole would compile it a second time, to test it by itself.
    return compiled.try_emplace(pattern, concat("(?:", pattern, R"()\Z)"), Pattern::Anchor::AtStart).first->second;
}

/// Makes Hugging Face's `qwen3_5_moe_text` and GGUF's `qwen35moe` equal.
std::string spelledPlainly(std::string_view name) {
    std::string plain(withoutSuffix(name, "_text"));
    std::erase_if(plain, [](char letter) { return letter == '_' || letter == '-'; });
    return plain;
}

std::optional<Step::Kind> lookUp(const std::vector<std::pair<Pattern, Step::Kind>>& table, std::string_view name) {
    const auto found = std::ranges::find_if(table, [&](const auto& row) { return row.first.matches(name); });
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

/// The names of its traits; null if the tables do not have it.
const Json* traitsOf(std::string_view architecture) {
    for (const auto& [names, traits] : tables().at("architectures").items()) {
        if (std::ranges::contains(split(names, ' '), spelledPlainly(architecture), spelledPlainly))
            return &traits;
    }
    return nullptr;
}

} // namespace

std::string PlacedRecipe::placeOf(std::optional<int64_t> block, std::optional<int64_t> expert) {
    return concat(block.value_or(-1), " ", expert.value_or(-1), " ");
}

Architecture::Architecture(const Checkpoint& checkpoint, bool involvesGguf)
    : m_name(checkpoint.config.modelType), m_sizes(checkpoint.config),
      m_textStacks(whole(tables().at("text_stacks").get<std::string>())) {
    const Json* traits = traitsOf(m_name);
    if (traits == nullptr) // a multimodal model is laid out as its language model is
        traits = traitsOf(checkpoint.config.textModelType);
    m_isKnown = traits != nullptr;
    for (const std::string& trait : m_isKnown ? textsOf(*traits) : std::vector<std::string>())
        addTrait(tables().at("traits").at(trait), checkpoint.config);
    if (!involvesGguf)
        addTrait(tables().at("traits").at("without_gguf"), checkpoint.config);
    addTrait(tables().at("traits").at("common"), checkpoint.config); // last, because the first match wins
}

void Architecture::addTrait(const Json& trait, const ModelConfig& config) {
    for (const auto& [key, rules] : {std::pair{"source", &m_blockRules}, {"gguf", &m_ggufRules}}) {
        for (const Json& row : member(trait, key)) {
            if (row.contains("needs") && sizeIn(config, row.at("needs").get<std::string>()) == 0)
                continue;
            Recipe recipe{.split = row.value("split", ""), .isTransposed = row.value("transposed", false)};
            for (const std::string& part : textsOf(row.at("parts")))
                recipe.parts.push_back({part, {}});
            rules->push_back({whole(row.at("match").get<std::string>()), std::move(recipe),
                              row.value("converted", false), row.value("bank", false)});
        }
    }
    for (const auto& [key, rules] : {std::pair{"names", &m_outsideRules}, {"block_names", &m_blockRules}}) {
        for (const auto& [pattern, name] : member(trait, key).items())
            rules->push_back({whole(pattern), {.parts = {{name, {}}}}});
    }
    for (const auto& [key, table] :
         {std::pair{"rows", &m_rowOrders}, {"columns", &m_columnOrders}, {"values", &m_valueChanges}}) {
        for (const auto& [pattern, name] : member(trait, key).items())
            table->emplace_back(whole(pattern), valueNamed<Step::Kind>(kStepNames, name.get<std::string>()).value());
    }
    if (const auto padded = textOf(member(trait, "padded")))
        m_padded.emplace_back(whole(*padded), Step::Kind::PaddingCut);
}

Recipe Architecture::findRecipe(std::string_view kind, bool isInBlock, bool isGguf, bool isFromBank) const {
    const std::string_view stem = withoutSuffix(kind, ".bias");
    const std::vector<Rule>& rules = isGguf ? m_ggufRules : isInBlock ? m_blockRules : m_outsideRules;
    const auto rule = std::ranges::find_if(
        rules, [&](const Rule& one) { return (isFromBank || !one.isForBanks) && one.match.matches(stem); });
    if (rule == rules.end() && !isGguf)
        return {};
    Recipe recipe;
    if (rule == rules.end())
        recipe.parts.push_back({std::string(stem), {}});
    else
        recipe = rule->recipe;
    recipe.isTransposed &= stem == kind;
    const bool isConverted = isGguf || rule->isConverted;
    for (Recipe::Part& part : recipe.parts) {
        part.name += kind.substr(stem.size());
        part.rowOrder = isConverted ? lookUp(m_rowOrders, part.name) : std::nullopt;
        if (part.rowOrder && isRotaryOrder(*part.rowOrder) && m_sizes.rotaryRows == 0)
            part.rowOrder.reset();
    }
    const std::string& first = recipe.parts.front().name;
    recipe.columnOrder = isConverted ? lookUp(m_columnOrders, first) : std::nullopt;
    recipe.valueChange = isConverted ? lookUp(m_valueChanges, first) : std::nullopt;
    recipe.mayBePadded = lookUp(m_padded, first).has_value();
    return recipe;
}

PlacedRecipe Architecture::recipeOf(const std::string& tensorName, bool isGguf, bool isFromBank) {
    static const Recipe unknown;
    NameParts place = splitName(isGguf ? tensorName : NameTables::builtIn().unwrapped(tensorName));
    // The converter numbers the blocks that predict further tokens after the others.
    const auto& prediction = tables().at("prediction_stack").get_ref<const std::string&>();
    std::optional<int64_t> block = place.block;
    if (!isGguf && tensorName.starts_with(prediction.substr(0, prediction.find('.') + 1)))
        block = m_sizes.mainBlocks + block.value_or(0);
    else if (block && (isGguf ? place.stack != "blk" : !m_textStacks.matches(place.stack)))
        return {&unknown, {}};
    const auto [known, isNew] = m_recipes.try_emplace({place.kind, block.has_value(), isGguf, isFromBank});
    if (isNew)
        known->second = findRecipe(place.kind, block.has_value(), isGguf, isFromBank);
    return {&known->second, PlacedRecipe::placeOf(block, place.expert)};
}

} // namespace ql
