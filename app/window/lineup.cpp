#include "app/window/lineup.h"

namespace ql {

std::vector<SourcePtr> Lineup::sources() const {
    return {m_slots.begin() + (hasReference() ? 0 : 1), m_slots.end()};
}

std::vector<SourcePtr> Lineup::measurable() const {
    std::vector<SourcePtr> models = sources();
    std::erase_if(models, [](const SourcePtr& source) { return !source->model; });
    const bool hasOriginal = hasReference() && m_slots.front()->model;
    return stored().empty() || (hasOriginal && models.size() > 1) ? models : std::vector<SourcePtr>();
}

std::vector<SourcePtr> Lineup::stored() const {
    std::vector<SourcePtr> found = sources();
    std::erase_if(found, [](const SourcePtr& source) { return !source->stored.report; });
    return found;
}

PlanSource Lineup::planSource() const {
    std::vector<ModelPtr> models;
    std::ranges::transform(measurable(), std::back_inserter(models), &Source::model);
    if (models.empty() && hasReference() && m_slots.front()->model)
        models.push_back(m_slots.front()->model);
    if (models.empty())
        return {.opened = plan};
    return {models.front(), importance, usualQuantizer(models), plan};
}

void Lineup::add(SourcePtr source) {
    const bool wantsReference = !hasReference() || m_slots.front()->isAbsentReference();
    const bool isOriginal = source->isOriginal();
    put(wantsReference && isOriginal ? kReferenceSlot : m_slots.size(), std::move(source));
}

void Lineup::put(Slot slot, SourcePtr source) {
    m_slots.resize(std::max(m_slots.size(), slot + 1));
    m_slots[slot] = std::move(source);
    tidy();
}

// NOLINTNEXTLINE(bugprone-exception-escape): it swaps two slots, and is not the swap that containers call
void Lineup::swap(Slot first, Slot second) {
    m_slots.resize(std::max({m_slots.size(), first + 1, second + 1}));
    std::swap(m_slots[first], m_slots[second]);
    tidy();
}

void Lineup::tidy() {
    // Results from a file can only be candidates, and the reference that they name only that.
    if (m_slots.front() && m_slots.front()->stored.report)
        m_slots.push_back(std::exchange(m_slots.front(), nullptr));
    m_slots.erase(std::remove_if(m_slots.begin() + 1, m_slots.end(),
                                 [](const SourcePtr& source) { return !source || source->isAbsentReference(); }),
                  m_slots.end());
    const std::vector<SourcePtr> files = stored();
    if (files.empty() && hasReference() && m_slots.front()->isAbsentReference())
        m_slots.front() = nullptr;
    if (!files.empty() && !hasReference() && !files.front()->standsAlone())
        m_slots.front() = std::make_shared<Source>(Source{nullptr, files.front()->stored.report->reference.value()});

    const auto isAdapter = [](const SourcePtr& source) { return source && source->model && source->info.isAdapter; };
    if (const auto found = std::ranges::find_if(m_slots, isAdapter);
        found != m_slots.end() && !std::ranges::all_of(sources(), isAdapter)) {
        adapter = std::exchange(*found, nullptr);
        tidy();
    }
}

} // namespace ql
