#include "engine/pairing/roles.h"

#include "engine/core/text.h"

#include <deque>

namespace ql {

namespace {

ModelPtr describerOf(const ModelPtr& model, const ModelPtr& original) {
    // A GGUF keeps a part of its settings in tensors, which the other model would lack.
    const bool canLend = original && !original->isGguf() && !model->isGguf();
    return canLend && model->checkpoint().config.modelType.empty() ? original : model;
}

/// `stored` with other values.
Operand withValues(Operand stored, Shape shape, const MatrixPtr& values) {
    stored.assembly =
        std::make_shared<Assembly>(Assembly{.shape = std::move(shape), .open = [values] { return values; }});
    return stored;
}

} // namespace

std::string Role::text() const {
    return concat(part, expert ? concat(" of expert ", *expert) : "", block ? concat(" of block ", *block) : "");
}

Roles::Roles(ModelPtr model, const ModelPtr& original)
    : m_model(std::move(model)), m_describer(describerOf(m_model, original)), m_units(unitsOf(*m_model)),
      m_architecture(describer()) {
    for (size_t index = 0; index < m_units.size(); ++index) {
        const Unit& unit = m_units[index];
        const PlacedRecipe placed =
            m_architecture.recipeOf(unit.name, m_model->isGguf(), unit.operand.slice.has_value());
        m_partCounts.push_back(placed.recipe->parts.size());
        for (size_t part = 0; part < placed.recipe->parts.size(); ++part)
            m_holders.try_emplace(placed.keyOf(part), Holder{index, placed.recipe, part});
    }
}

const Roles::Holder* Roles::find(const Role& role) const {
    const auto found = m_holders.find(PlacedRecipe::placeOf(role.block, role.expert) + role.part);
    return found == m_holders.end() ? nullptr : &found->second;
}

const Operand* Roles::holderOf(const Role& role) const {
    const Holder* holder = find(role);
    return holder == nullptr ? nullptr : &m_units[holder->unit].operand;
}

Operand Roles::operandOf(const Role& role, const Shape& shape, const MatrixPtr& standIn) const {
    const Holder* holder = find(role);
    if (holder == nullptr)
        throw Error({}, {}, concat("it has no tensor for ", role.text()), Error::Kind::Incomplete);
    Operand stored = m_units[holder->unit].operand;
    if (stored.weight->problem)
        throw Error(*stored.weight->problem);
    if (standIn)
        stored = withValues(stored, stored.shape().value(), standIn);
    const Operand wanted{.assembly = std::make_shared<Assembly>(Assembly{.shape = shape})};
    const Recipe canonical{.parts = {{role.part, {}}}};
    const bool canFit = isWithinLimits(shape) && elementCount(shape) <= elementCount(stored.shape().value());
    const Ingredient source{&stored, *holder->recipe, holder->part};
    Operand result = canFit ? assemble({&wanted, canonical}, {source}, m_architecture.sizes(), false) : stored;
    if (!canFit || result.status != Status::Ok) {
        throw Error(stored.weight->parts.front()->file->name, stored.weight->name,
                    concat("its shape is ", shapeText(stored.shape().value()), ", but the model's settings make ",
                           role.text(), " ", shapeText(shape)),
                    Error::Kind::ShapeMismatch);
    }
    return result;
}

MatrixPtr Roles::inStoredLayout(const std::map<Role, MatrixPtr>& parts) const {
    Role role = parts.begin()->first;
    const Holder& holder = *find(role);
    const Operand& stored = m_units[holder.unit].operand;
    std::deque<Operand> operands;
    std::vector<Ingredient> sources;
    for (const Recipe::Part& part : holder.recipe->parts) {
        role.part = part.name;
        const auto found = parts.find(role);
        if (found == parts.end())
            return nullptr;
        const Extent extent = found->second->extent();
        operands.push_back(withValues(stored, {extent.rows, extent.cols}, found->second));
        sources.push_back({&operands.back(), {.parts = {{part.name, {}}}}});
    }
    const Operand whole = assemble({&stored, *holder.recipe}, sources, m_architecture.sizes(), false);
    return whole.status == Status::Ok ? whole.open() : nullptr;
}

std::vector<std::string> Roles::tensorsBeside(const std::set<Role>& roles) const {
    std::vector<size_t> usedParts(m_units.size());
    for (const Role& role : roles) {
        if (const Holder* holder = find(role))
            ++usedParts[holder->unit];
    }
    std::vector<std::string> names;
    for (size_t index = 0; index < m_units.size(); ++index) {
        if (usedParts[index] == 0 || usedParts[index] < m_partCounts[index])
            names.push_back(m_units[index].name);
    }
    return names;
}

bool Roles::isFused(const Role& role) const {
    const Holder* holder = find(role);
    return holder != nullptr && holder->recipe->parts.size() > 1;
}

bool Roles::mayBePadded(const Role& role) const {
    const Holder* holder = find(role);
    return holder != nullptr && holder->recipe->mayBePadded;
}

} // namespace ql
