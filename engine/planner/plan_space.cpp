#include "engine/planner/plan_space.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/fusion.h"
#include "engine/pairing/architecture.h"
#include "engine/planner/quantizer_targets.h"
#include "engine/planner/sensitivity.h"

#include <set>

namespace ql {
namespace {

/// The entry of one tensor in a safetensors header or a GGUF table, roughly.
constexpr uint64_t kSafetensorsEntryBytes = 120;
constexpr uint64_t kGgufEntryBytes = 60;

/// ggml's smallest block.
constexpr int64_t kLeastBlock = 32;

/// The quantizers round along the last dimension, however many there are.
Extent rowsOf(const Shape& shape) {
    const Shape dims = squeezed(shape);
    return dims.size() < 2 || elementCount(dims) == 0 ? matrixExtent(shape)
                                                      : Extent{elementCount(dims) / dims.back(), dims.back()};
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
            m_space.headerBytes =
                std::ranges::min(m_model.checkpoint().tensors, {}, &StoredTensor::byteOffset).byteOffset;
        } else if (m_isLlamaCpp) {
            m_space.notes.emplace_back("sizes leave out the vocabulary that the converter adds, which is 1 to 15 MB; "
                                       "plan from the converted GGUF to include it");
        }
        m_space.fixedBytes += m_space.headerBytes;
        m_space.unmeasuredKinds = m_sensitivities.unmeasuredKinds();
    }

private:
    const Recipe& recipeOf(const Job& job) {
        return *m_architecture.recipeOf(job.name, m_model.isGguf(), job.reference.slice.has_value()).recipe;
    }
    std::string roleOf(const Job& job) {
        const Recipe& recipe = recipeOf(job);
        return recipe.parts.empty() ? "" : recipe.parts.front().name;
    }

    /// What the quantizer calls a matrix; nothing if it leaves it alone.
    std::vector<std::string> targetsOf(const PlanLayer::Tensor& tensor, const NameParts& place) {
        const Job& job = tensor.job;
        const Weight& weight = *job.reference.weight;
        const size_t dimensions = squeezed(job.reference.shape().value()).size();
        if (dimensions < 2 || tensor.extent.area() == 0 || job.name.ends_with("bias"))
            return {};
        if (m_isLlamaCpp) {
            std::vector<std::string> names =
                m_model.isGguf() ? std::vector{weight.name} : ggufNamesOf(recipeOf(job), place);
            if (names.empty())
                throw Error(m_model.checkpoint().label, job.name,
                            "what llama.cpp's converter makes of it is not known; plan from the converted GGUF",
                            Error::Kind::Unsupported);
            return std::ranges::all_of(names, llamaCppQuantizes) ? names : std::vector<std::string>();
        }
        // llm-compressor does not take GPT-2's Conv1D.
        const bool isRefusedConv1d =
            tensor.isTransposed && !job.reference.slice && m_space.quantizer == Quantizer::LlmCompressor;
        const bool isLinear =
            dimensions == 2 && (weight.name.ends_with(".weight") || job.reference.slice) && !isRefusedConv1d;
        return isLinear ? modulesOf(std::string(withoutSuffix(job.name, ".weight")), place, tensor.extent)
                        : std::vector<std::string>();
    }

    /// Floats are saved at 16 bits, but llama.cpp's converter keeps what is not quantized as F32.
    void addUnplanned(const PlanLayer::Tensor& tensor) {
        const Operand& stored = tensor.job.reference;
        if (m_model.isGguf()) {
            m_space.fixedBytes +=
                static_cast<uint64_t>(roundUp(static_cast<int64_t>(stored.storedBytes()), stored.slice ? 1 : 32));
            return;
        }
        m_space.fixedBytes += static_cast<uint64_t>(tensor.extent.area()) * (m_isLlamaCpp ? 4 : 2);
        m_space.headerBytes += m_isLlamaCpp ? kGgufEntryBytes : kSafetensorsEntryBytes;
    }

    /// Masks are computed, a tied head is not saved, and a GGUF has the language model alone.
    bool isDropped(const Job& job) {
        const NameTables& tables = NameTables::builtIn();
        const bool isMask = job.reference.shape().value().size() == 4 && job.name.ends_with("bias");
        const bool isLeftByConverter = m_isLlamaCpp && !m_model.isGguf() && recipeOf(job).parts.empty() &&
                                       (tables.notWeights.matches(job.name) || tables.outsideGguf.matches(job.name));
        return isMask || isLeftByConverter || job.name.ends_with("inv_freq") || (roleOf(job) == "output" && !m_hasHead);
    }

    [[nodiscard]] TypeSet possibleTypesOf(const PlanLayer::Tensor& tensor, const Recipe& recipe) const {
        // The converter transposes the keys' half of DeepSeek's kv_b_proj, whose rows are then as short as a head.
        const bool getsShortRows =
            m_isLlamaCpp && !m_model.isGguf() && std::ranges::contains(recipe.parts, "attn_k_b", &Recipe::Part::name);
        TypeSet possible = 0;
        for (size_t id = 0; const PlanType& type : m_space.types()) {
            const bool fits =
                tensor.extent.cols % type.rowMultiple == 0 && (!getsShortRows || type.rowMultiple <= kLeastBlock);
            possible |= fits && (!type.needsImportance || tensor.job.readImportance) ? only(id) : 0;
            ++id;
        }
        return possible;
    }

    void add(Job job) {
        if (isDropped(job))
            return;
        const Recipe& recipe = recipeOf(job);
        const std::string role = roleOf(job);
        const NameParts place = splitName(job.name);
        if (role == "output_norm" && job.name.ends_with("weight"))
            m_space.finalNorm = job.reference;
        const bool isTransposed = recipe.isTransposed && !m_model.isGguf() && !job.reference.isRepacked();
        const Extent stored = rowsOf(job.reference.shape().value());
        PlanLayer::Tensor tensor{std::move(job), isTransposed ? Extent{stored.cols, stored.rows} : stored,
                                 isTransposed};
        m_space.weights += stored.area();

        std::vector<std::string> targets = targetsOf(tensor, place);
        // llama-quantize makes F16 of rows that no block divides. A converter never offers it those of a convolution.
        if (targets.empty() || (!m_model.isGguf() && tensor.extent.cols < kLeastBlock)) {
            addUnplanned(tensor);
            return;
        }
        if (!m_isLlamaCpp)
            m_space.headerBytes += 3 * kSafetensorsEntryBytes * targets.size();
        PlanLayer& layer = layerFor(tensor.job, std::move(targets));
        layer.weights += stored.area();
        layer.isOptional = !m_isLlamaCpp && !place.block;
        layer.isEmbedding = role == "token_embd" || role == "per_layer_token_embd";
        layer.isHead = role == "output" || (role == "token_embd" && !m_hasHead);
        layer.possible &= possibleTypesOf(tensor, recipe);
        for (size_t type = 0; type < layer.bytes.size(); ++type)
            layer.bytes[type] += m_space.types()[type].bytesOf(tensor.extent);
        tensor.sensitivity = m_sensitivities.of(recipe, place);
        layer.tensors.push_back(std::move(tensor));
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
                      .possible = only(types) - 1,
                      .fusedGroup = m_groups.try_emplace(group.empty() ? name : group, m_groups.size()).first->second,
                      .bytes = std::vector<uint64_t>(types),
                      .squaredErrors = std::vector<double>(types),
                      .damage = std::vector<double>(types)});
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
        throw Error(label, concat(nameOf(quantizer), " takes a Hugging Face folder, not a GGUF file"));
    if (std::ranges::any_of(model->weights(),
                            [](const Weight& weight) { return weight.scheme.quantized && weight.scheme.bits < 8; }))
        throw Error(label, "is quantized already; plan from the original");
    Builder(*this).build();
    if (layers.empty())
        throw Error(label, concat("has no layer that ", nameOf(quantizer), " is known to quantize"));
}

Quantizer usualQuantizer(const std::vector<ModelPtr>& models) {
    const Model& example = *models[std::min<size_t>(models.size() - 1, 1)];
    if (models.front()->isGguf() || example.isGguf())
        return Quantizer::LlamaCpp;
    if (example.checkpoint().config.method() == "compressed-tensors")
        return Quantizer::LlmCompressor;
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
