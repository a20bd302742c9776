#include "engine/planner/plan_space.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/servers.h"
#include "engine/pairing/architecture.h"
#include "engine/planner/sensitivity.h"

#include <set>

namespace ql {
namespace {

/// The entry of one tensor in a safetensors header or a GGUF table, roughly.
constexpr uint64_t kSafetensorsEntryBytes = 120;
constexpr uint64_t kGgufEntryBytes = 60;

/// auto-round's rules: linear layers of the language model's blocks, whose sides its packing divides.
std::vector<std::string> autoRoundTargets(const std::string& layer, const NameParts& place, Extent extent) {
    static const Pattern otherTowers("visual|vision|audio|(^|\\.)mtp(\\.|$)");
    const NameTables& tables = NameTables::builtIn();
    const bool isHead = std::ranges::count(tables.heads, concat(tables.unwrapped(layer), ".weight")) > 0;
    if ((!place.block && !isHead) || extent.rows % 32 != 0 || extent.cols % 32 != 0 ||
        otherTowers.matches(place.stack) || tables.notLinear.matches(layer) || tables.routers.matches(layer))
        return {};
    if (!place.expert || !layer.ends_with("gate_up_proj"))
        return {layer};
    const std::string_view expert = withoutSuffix(layer, "gate_up_proj");
    return {concat(expert, "gate_proj"), concat(expert, "up_proj")};
}

/// llama-quant.cpp's tensor_allows_quantization(), for the architectures in the tables.
bool llamaCppQuantizes(std::string_view name) {
    static const Pattern never(
        R"(_norm\.weight|ffn_gate_inp\.|altup|laurel|per_layer_model_proj|position_embd|token_types|conv|time_mix_|indexer\.)");
    return name.ends_with("weight") && !never.matches(name);
}

/// The converter may fuse or split a tensor, so a pattern names it in each way that it may come out.
std::vector<std::string> ggufNamesOf(const Recipe& recipe, const NameParts& place) {
    static const std::map<std::string_view, std::string_view> renamed{
        {"linear_q", "attn_qkv"}, {"linear_k", "attn_qkv"}, {"linear_v", "attn_qkv"}};
    std::set<std::string> kinds;
    for (const Recipe::Part& part : recipe.parts)
        kinds.emplace(renamed.contains(part.name) ? renamed.at(part.name) : part.name);
    if (recipe.split.starts_with("qkv"))
        kinds.emplace("attn_qkv");
    if (kinds.contains("ffn_gate_exps") && kinds.contains("ffn_up_exps"))
        kinds.emplace("ffn_gate_up_exps");
    std::vector<std::string> names;
    for (const std::string& kind : kinds)
        names.push_back(concat(place.block ? concat("blk.", *place.block, ".") : "", kind, ".weight"));
    return names;
}

class Builder {
public:
    explicit Builder(PlanSpace& space)
        : m_space(space), m_model(*space.model), m_architecture(m_model.checkpoint()),
          m_isLlamaCpp(space.quantizer == Quantizer::LlamaCpp) {}

    void build() {
        std::vector<Job> jobs;
        for (Unit& unit : unitsOf(m_model)) {
            if (unit.operand.weight->problem)
                throw Error(*unit.operand.weight->problem);
            m_sensitivities.count(splitName(unit.name));
            jobs.push_back({std::move(unit.name), std::move(unit.operand)});
        }
        if (m_space.importance && attachImportance(m_space.importance, m_model, m_model, jobs) == 0)
            m_space.notes.push_back(m_space.importance->source().name + " has no entry for any tensor of this model");
        m_hasHead = std::ranges::any_of(jobs, [&](const Job& job) { return roleOf(job) == "output"; }) &&
                    (m_model.isGguf() || !m_model.checkpoint().config.tiesEmbeddings.value_or(false));
        for (Job& job : jobs)
            add(std::move(job));
        if (m_model.isGguf()) {
            m_space.fixedBytes +=
                std::ranges::min(m_model.checkpoint().tensors, {}, &StoredTensor::byteOffset).byteOffset;
        } else if (m_isLlamaCpp) {
            m_space.notes.emplace_back("sizes leave out the vocabulary that the converter adds, which is 1 to 15 MB; "
                                       "plan from the converted GGUF to include it");
        }
        if (const std::string kinds = join(m_sensitivities.unmeasuredKinds(), ", "); !kinds.empty())
            m_space.notes.push_back("how much these kinds matter was not measured, and is assumed: " + kinds);
    }

private:
    const Recipe& recipeOf(const Job& job) {
        return *m_architecture.recipeOf(job.name, m_model.isGguf(), job.reference.slice.has_value()).recipe;
    }
    std::string roleOf(const Job& job) {
        const Recipe& recipe = recipeOf(job);
        return recipe.parts.empty() ? "" : recipe.parts.front().name;
    }

    std::vector<std::string> targetsOf(const Job& job, const NameParts& place, Extent extent) {
        const Weight& weight = *job.reference.weight;
        if (squeezed(job.reference.shape().value()).size() != 2 || extent.area() == 0)
            return {};
        if (!m_isLlamaCpp)
            return weight.name.ends_with(".weight") || job.reference.slice
                       ? autoRoundTargets(std::string(withoutSuffix(job.name, ".weight")), place, extent)
                       : std::vector<std::string>();
        std::vector<std::string> names =
            m_model.isGguf() ? std::vector{weight.name} : ggufNamesOf(recipeOf(job), place);
        return extent.cols % 32 == 0 && !job.name.ends_with("bias") && std::ranges::all_of(names, llamaCppQuantizes)
                   ? names
                   : std::vector<std::string>();
    }

    /// auto-round saves floats at 16 bits, and the converter keeps what is not quantized as F32.
    [[nodiscard]] uint64_t unplannedBytes(const Job& job, int64_t weights) const {
        if (m_model.isGguf())
            return static_cast<uint64_t>(
                roundUp(static_cast<int64_t>(job.reference.storedBytes()), job.reference.slice ? 1 : 32));
        return static_cast<uint64_t>(weights) * (m_isLlamaCpp ? 4 : 2) +
               (m_isLlamaCpp ? kGgufEntryBytes : kSafetensorsEntryBytes);
    }

    void add(Job job) {
        const Recipe& recipe = recipeOf(job);
        const NameParts place = splitName(job.name);
        const Shape shape = job.reference.shape().value();
        // Masks are computed and a tied head is not saved; the converter also drops what it has no name for.
        const bool isMask = shape.size() == 4 && job.name.ends_with("bias");
        if (isMask || job.name.ends_with("inv_freq") || (roleOf(job) == "output" && !m_hasHead) ||
            (m_isLlamaCpp && recipe.parts.empty()))
            return;
        if (roleOf(job) == "output_norm" && job.name.ends_with("weight"))
            m_space.finalNorm = job.reference;
        m_space.weights += elementCount(shape);
        const bool isTransposed = recipe.isTransposed && !m_model.isGguf() && !job.reference.isRepacked();
        const Extent stored = matrixExtent(shape);
        const Extent extent = isTransposed ? Extent{stored.cols, stored.rows} : stored;
        std::vector<std::string> targets = targetsOf(job, place, extent);
        if (targets.empty()) {
            m_space.fixedBytes += unplannedBytes(job, extent.area());
            return;
        }
        if (!m_isLlamaCpp)
            m_space.fixedBytes += 3 * kSafetensorsEntryBytes * targets.size();
        PlanLayer& layer = layerFor(job, std::move(targets));
        layer.weights += extent.area();
        layer.isOptional = !m_isLlamaCpp && !place.block;
        layer.isHead = !place.block && (roleOf(job) != "token_embd" || !m_hasHead);
        layer.sensitivity += m_sensitivities.of(recipe, place);
        for (size_t type = 0; type < layer.bytes.size(); ++type) {
            layer.bytes[type] += m_space.types()[type].bytesOf(extent);
            if (extent.cols % m_space.types()[type].rowMultiple != 0)
                layer.possible &= ~(TypeSet{1} << type);
        }
        layer.tensors.push_back({std::move(job), isTransposed});
    }

    PlanLayer& layerFor(const Job& job, std::vector<std::string> targets) {
        const auto [known, isNew] = m_layerOfTarget.try_emplace(targets.front(), m_space.layers.size());
        if (!isNew)
            return m_space.layers[known->second];
        std::string name(withoutSuffix(job.name, ".weight"));
        if (const NameParts place = splitName(name); m_isLlamaCpp && place.expert)
            name = concat(place.stack, ".", place.block.value_or(0), ".", place.kind);
        const std::string group = m_isLlamaCpp ? "" : fusedGroupOf(name);
        const size_t types = m_space.types().size();
        return m_space.layers.emplace_back(
            PlanLayer{.name = name,
                      .targets = std::move(targets),
                      .possible = (TypeSet{1} << types) - 1,
                      .fusedGroup = m_groups.try_emplace(group.empty() ? name : group, m_groups.size()).first->second,
                      .bytes = std::vector<uint64_t>(types),
                      .errors = std::vector<Energy>(types)});
    }

    PlanSpace& m_space;
    const Model& m_model;
    Architecture m_architecture;
    bool m_isLlamaCpp;
    bool m_hasHead = false;
    Sensitivities m_sensitivities;
    std::map<std::string, size_t> m_layerOfTarget;
    std::map<std::string, size_t> m_groups;
};

} // namespace

PlanSpace::PlanSpace(ModelPtr source, Quantizer tool, ImportancePtr file)
    : model(std::move(source)), importance(std::move(file)), quantizer(tool) {
    const std::string& label = model->checkpoint().label;
    if (model->isGguf() && quantizer != Quantizer::LlamaCpp)
        throw Error(label, "auto-round takes a Hugging Face folder, not a GGUF file");
    if (std::ranges::any_of(model->weights(),
                            [](const Weight& weight) { return weight.scheme.quantized && weight.scheme.bits < 8; }))
        throw Error(label, "is quantized already; plan from the original");
    Builder(*this).build();
    if (layers.empty())
        throw Error(label, concat("has no layer that ", kQuantizerNames.at(static_cast<size_t>(quantizer)),
                                  " is known to quantize"));
}

Quantizer usualQuantizer(const std::vector<ModelPtr>& models) {
    const Model& example = *models[std::min<size_t>(models.size() - 1, 1)];
    if (models.front()->isGguf() || example.isGguf())
        return Quantizer::LlamaCpp;
    return example.overrides()->defaults.symmetric.value_or(true) ? Quantizer::AutoRound
                                                                  : Quantizer::AutoRoundAsymmetric;
}

std::vector<std::string_view> PlanSpace::names() const {
    std::vector<std::string_view> all;
    for (const PlanLayer& layer : layers)
        all.emplace_back(layer.name);
    return all;
}

} // namespace ql
