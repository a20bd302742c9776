#include "engine/audit/file_audit.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <map>
#include <unordered_map>

namespace ql {
namespace {

/// The leading words of a name that say how its model was wrapped, such as "model.language_model.".
std::string_view prefixOf(std::string_view name) {
    return name.substr(0, name.size() - NameTables::builtIn().unwrapped(name).size());
}

/// No class of transformers repeats a word, or has those that torch.compile, DistributedDataParallel and PEFT add.
bool isLoadable(std::string_view prefix) {
    constexpr auto kOfTrainers = std::to_array<std::string_view>({"_orig_mod", "module", "base_model"});
    const std::vector<std::string_view> words = split(withoutSuffix(prefix, "."), '.');
    return std::ranges::adjacent_find(words) == words.end() &&
           std::ranges::find_first_of(words, kOfTrainers) == words.end();
}

void findWrongPrefixes(const Model& model, Audit& audit) {
    const ModelConfig& config = model.checkpoint().config;
    // A model that brings its own code may call its modules anything.
    if (config.modelType.empty() || config.settings->contains("auto_map"))
        return;
    std::map<std::string_view, std::vector<std::string_view>> namesByPrefix;
    for (const Weight& weight : model.weights())
        namesByPrefix[prefixOf(weight.name)].emplace_back(weight.name);
    for (const auto& [prefix, names] : namesByPrefix) {
        if (isLoadable(prefix))
            continue;
        Defect defect{
            .kind = Defect::Kind::WrongPrefix, .names = {names.begin(), names.end()}, .found = std::string(prefix)};
        for (const auto& [other, otherNames] : namesByPrefix) {
            const std::string twin = concat(other, names.front().substr(prefix.size()));
            if (isLoadable(other) && std::ranges::contains(otherNames, twin)) {
                defect.kind = Defect::Kind::CopyUnderPrefix;
                defect.expected = other;
            }
        }
        audit.defects.push_back(std::move(defect));
    }
}

/// PyTorch refuses a tensor of another rank. llama.cpp does not, but its tensors have other names than the reference's.
void findDroppedDimensions(const Model& model, const Model& reference, Audit& audit) {
    const Checkpoint& checkpoint = model.checkpoint();
    // MLX has layouts of its own for convolutions, and a GGUF says nothing of what the original's ranks were.
    if (reference.isGguf() || valueOf(checkpoint.metadata, "format") == "mlx")
        return;
    std::unordered_map<std::string_view, const Shape*> shapesWithOnes;
    for (const Weight& weight : reference.weights()) {
        // A scalar loads into a tensor of one value, and the reverse.
        if (weight.shape && std::ranges::contains(*weight.shape, 1) && elementCount(*weight.shape) > 1)
            shapesWithOnes.emplace(NameTables::builtIn().unwrapped(weight.name), &*weight.shape);
    }
    Defect defect{.kind = Defect::Kind::DroppedDimensions, .isCertain = false};
    for (const Weight& weight : shapesWithOnes.empty() ? std::span<const Weight>() : model.weights()) {
        const auto wanted = shapesWithOnes.find(NameTables::builtIn().unwrapped(weight.name));
        // A format that packs a layer has a loader of its own, which knows its shape.
        const bool isPacked = weight.scheme.quantized && !model.isGguf();
        if (wanted == shapesWithOnes.end() || !weight.shape || isPacked)
            continue;
        const bool lacksOnes =
            weight.shape->size() < wanted->second->size() && squeezed(*weight.shape) == squeezed(*wanted->second);
        if (!lacksOnes || valueOf(checkpoint.metadata, "comfy.gguf.orig_shape." + weight.name))
            continue;
        if (defect.names.empty()) {
            defect.expected = shapeText(*wanted->second);
            defect.found = shapeText(*weight.shape);
        }
        defect.names.push_back(weight.name);
    }
    if (!defect.names.empty())
        audit.defects.push_back(std::move(defect));
}

} // namespace

void auditTensorNames(const Model& model, const Model* reference, Audit& audit) {
    if (!model.isGguf())
        findWrongPrefixes(model, audit);
    if (reference != nullptr)
        findDroppedDimensions(model, *reference, audit);
}

} // namespace ql
