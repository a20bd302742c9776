#include "engine/pairing/importance.h"

#include "engine/core/name_parts.h"
#include "engine/pairing/architecture.h"

#include <unordered_map>

namespace ql {

size_t attachImportance(const ImportancePtr& file, const Model& reference, const Model& describer,
                        std::vector<Job>& jobs) {
    Architecture architecture(describer.checkpoint());
    // One entry serves all the experts of a bank, so they are looked up without the expert.
    const auto keyOf = [](const PlacedRecipe& placed) {
        return placed.place.substr(0, placed.place.find(' ')) + placed.recipe->parts.back().name;
    };
    struct Named {
        std::string name;
        std::optional<Step::Kind> columnOrder;
    };
    std::unordered_map<std::string, Named> entries;
    for (const std::string& name : file->tensorNames()) {
        const PlacedRecipe placed = architecture.recipeOf(name, true);
        for (size_t part = 0; part < placed.recipe->parts.size(); ++part) {
            const Recipe single{.parts = {placed.recipe->parts[part]}};
            entries.try_emplace(keyOf({&single, placed.place}), Named{name, placed.recipe->columnOrder});
        }
    }
    size_t attached = 0;
    for (Job& job : jobs) {
        const PlacedRecipe placed =
            architecture.recipeOf(job.name, reference.isGguf(), job.reference.slice.has_value());
        const Shape shape = job.reference.isDecodable() ? squeezed(job.reference.shape().value()) : Shape();
        const auto entry = shape.size() != 2 || elementCount(shape) == 0 || placed.recipe->parts.empty()
                               ? entries.end()
                               : entries.find(keyOf(placed));
        if (entry == entries.end())
            continue;
        const bool isByRow = placed.recipe->isTransposed && !job.reference.scheme().quantized;
        const int64_t inputs = shape[isByRow ? 0 : 1];
        const std::optional<Step::Kind> storedOrder = entry->second.columnOrder;
        const bool isReordered = storedOrder && storedOrder != placed.recipe->columnOrder;
        const std::vector<int64_t> order =
            isReordered ? orderRows(*storedOrder, inputs, architecture.sizes()) : std::vector<int64_t>();
        if (isReordered && order.empty())
            continue;
        job.readImportance = [file, name = entry->second.name, expert = splitName(job.name).expert, inputs, isByRow,
                              order] {
            const std::vector<float> stored = file->read(name, expert, inputs);
            Importance importance{stored, isByRow};
            for (size_t i = 0; i < std::min(order.size(), stored.size()); ++i)
                importance.values[static_cast<size_t>(order[i])] = stored[i];
            return importance;
        };
        ++attached;
    }
    return attached;
}

} // namespace ql
