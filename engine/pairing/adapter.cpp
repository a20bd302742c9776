#include "engine/pairing/adapter.h"

#include "engine/core/text.h"
#include "engine/pairing/matcher.h"

#include <unordered_map>

namespace ql {
namespace {

std::string flattened(std::string_view name) {
    std::string flat(name);
    std::ranges::replace(flat, '.', '_');
    return flat;
}

/// Adapters of image models name their component first, and kohya turns dots into underscores. So the rest of a name
/// is looked up among the flattened ends of the reference's, where it must occur once.
void matchLoosely(const std::vector<Unit>& wanted, Matcher& matcher) {
    constexpr size_t kAmbiguous = SIZE_MAX;
    constexpr auto kComponents = std::to_array<std::string_view>(
        {"lora_unet_", "lora_transformer_", "lora_te_", "lora_te1_", "lora_te2_", "unet_", "transformer_",
         "text_encoder_2_", "text_encoder_", "diffusion_model_"});
    std::unordered_map<std::string, size_t> byName;
    std::unordered_map<std::string, size_t> byEnd;
    for (size_t i = 0; i < wanted.size(); ++i) {
        const std::string_view name = wanted[i].name;
        byName.emplace(flattened(name), i);
        for (size_t dot = name.find('.'), words = 0; dot != std::string::npos && words < 4;
             dot = name.find('.', dot + 1), ++words) {
            if (const auto [known, isNew] = byEnd.try_emplace(flattened(name.substr(dot + 1)), i); !isNew)
                known->second = kAmbiguous;
        }
    }
    byName.merge(byEnd);
    for (size_t i = 0; i < matcher.units.size(); ++i) {
        const std::string name = flattened(matcher.units[i].name);
        const auto* component = std::ranges::find_if(kComponents, [&](auto word) { return name.starts_with(word); });
        const auto found = byName.find(name.substr(component == kComponents.end() ? 0 : component->size()));
        if (!matcher.isUsed[i] && found != byName.end() && found->second != kAmbiguous &&
            matcher.matches[found->second].weight == nullptr) {
            matcher.matches[found->second] = matcher.units[i].operand;
            matcher.isUsed[i] = true;
        }
    }
}

/// Empty if the change can be measured.
std::string whyUnusable(const Operand& change, const Operand& base) {
    if (change.weight->problem)
        return change.weight->problem->what();
    if (isFailure(change.status))
        return change.problem->text();
    const Shape shape = squeezed(change.shape().value());
    // Trainers may store a convolution's factors as matrices.
    if (matrixExtent(shape) != matrixExtent(base.shape().value()))
        return concat(change.weight->name, " is ", shapeText(shape), ", but the reference's is ",
                      shapeText(base.shape().value()));
    if (change.assembly && change.weight->adaptation && change.weight->adaptation->magnitudes != nullptr)
        return change.weight->name + ": DoRA needs the reference in the layout that it was trained on";
    return {};
}

} // namespace

ModelPtr openAdapter(const std::filesystem::path& path) {
    std::filesystem::path file = path;
    for (const char* name : {"adapter_model.bin", "adapter_model.safetensors"}) {
        if (std::error_code ignored; std::filesystem::exists(path / name, ignored))
            file = path / name;
    }
    auto adapter = std::make_shared<Model>(file);
    if (!adapter->isAdapter())
        throw Error(path.string(), "is a model, not a LoRA adapter");
    return adapter;
}

std::string attachAdapter(const Model& adapter, const Model& reference, std::vector<Job>& jobs) {
    const std::vector<Unit> wanted = unitsOf(reference);
    Matcher matcher(reference, wanted, adapter);
    if (std::ranges::contains(matcher.isUsed, false))
        matchLoosely(wanted, matcher);
    std::vector<std::string> problems;
    std::unordered_map<std::string_view, size_t> usable;
    for (size_t i = 0; i < wanted.size(); ++i) {
        if (matcher.matches[i].weight == nullptr || !wanted[i].operand.isDecodable())
            continue;
        if (std::string problem = whyUnusable(matcher.matches[i], wanted[i].operand); !problem.empty())
            problems.push_back(std::move(problem));
        else
            usable.emplace(wanted[i].name, i);
    }
    for (Job& job : jobs) {
        const auto found = usable.find(job.reference.isTied ? job.reference.weight->name : job.name);
        if (found != usable.end() && job.reference.shape() == wanted[found->second].operand.shape())
            job.adapter = std::make_shared<Operand>(matcher.matches[found->second]);
    }
    for (size_t i = 0; i < matcher.units.size(); ++i) {
        if (!matcher.isUsed[i])
            problems.push_back("the reference has no " + matcher.units[i].name);
    }
    return problems.empty() ? ""
                            : concat(problems.size(), " of the adapter's ", counted(matcher.units.size(), "tensor"),
                                     " cannot be measured: ", problems.front());
}

} // namespace ql
