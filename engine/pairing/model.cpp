#include "engine/pairing/model.h"

#include "engine/core/name_tables.h"
#include "engine/core/sorting.h"
#include "engine/core/text.h"
#include "engine/overrides/resolver.h"
#include "engine/pairing/companions.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

/// Headers do not say what kind of module a tensor belongs to, so its shape and name must.
bool isLinear(const Weight& weight, const ModelConfig& config) {
    if (weight.scheme.quantized || weight.parts.front()->name.ends_with(".qweight"))
        return true;
    // mxfp4 packs banks of experts, and nothing else.
    if (weight.name.ends_with(".experts.gate_up_proj") || weight.name.ends_with(".experts.down_proj"))
        return config.method() == "mxfp4";
    if (!weight.name.ends_with(".weight") || weight.parts.front()->shape.size() != 2)
        return false;
    const std::string_view layer = withoutSuffix(weight.name, ".weight");
    if (lastWordOf(layer).ends_with("_proj") &&
        !contains(lastWordOf(layer), "norm")) // nearly all of a large model, which so needs no pattern
        return true;
    const NameTables& tables = NameTables::builtIn();
    if (tables.routers.matches(layer)) // linear modules in some versions of transformers, and then listed by name
        return config.setting("extra_config").contains(layer);
    return !tables.notLinear.matches(layer);
}

int storedBitsOf(const Weight& weight) {
    return weight.scheme.quantized ? weight.scheme.bits : DeclaredScheme::kUnquantizedBits;
}

/// Shapes fix only the number of groups. A declared size that gives the same number is the true one.
void adoptDeclaredGroupSize(Weight& weight, const DeclaredScheme& declared) {
    if (weight.problem || !weight.shape || !weight.scheme.groupSize || weight.scheme.isFixed ||
        declared.groupSize.value_or(0) <= 0)
        return;
    const int64_t inputs = weight.shape->back();
    const int64_t groups = weight.scheme.groupSize == Scheme::kWholeRow ? 1 : ceilDiv(inputs, *weight.scheme.groupSize);
    if (ceilDiv(inputs, declared.groupSize.value_or(1)) == groups)
        weight.scheme.groupSize = declared.groupSize;
}

/// True for the formats that loaders unpack only if the config tells them to.
bool needsConfig(const Weight& weight) {
    constexpr auto kSuffixes = std::to_array<std::string_view>(
        {".qweight", ".weight_packed", ".weight_scale", "_scale_inv", ".weight.absmax", ".SCB", "_blocks", ".scales"});
    const auto isMarker = [&](const StoredTensor* part) {
        return std::ranges::any_of(kSuffixes, [&](std::string_view suffix) { return part->name.ends_with(suffix); });
    };
    return weight.scheme.quantized && !weight.describesItself && std::ranges::any_of(weight.parts, isMarker);
}

/// A file under another name, such as a variant for ComfyUI, is not what the config.json beside it describes.
bool lacksQuantizationConfig(const Model& model) {
    const Checkpoint& checkpoint = model.checkpoint();
    if (checkpoint.config.quantization || checkpoint.config.modelType.empty() || model.isGguf() ||
        checkpoint.manifestLayers)
        return false;
    return std::ranges::any_of(model.weights(), [](const Weight& weight) {
        static const Pattern usualName(R"(^(pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)$)");
        return needsConfig(weight) && usualName.matches(weight.parts.front()->file->name);
    });
}

/// `linearWeights` gets the index of each linear layer's weight.
Modules modulesOf(const Model& model, std::vector<size_t>& linearWeights) {
    const std::vector<Weight>& weights = model.weights();
    linearWeights =
        indicesWhere(weights.size(), [&](size_t i) { return isLinear(weights[i], model.checkpoint().config); });
    Modules modules;
    for (size_t i = 0, next = 0; i < weights.size(); ++i) {
        if (next < linearWeights.size() && linearWeights[next] == i)
            ++next;
        else if (!weights[i].name.ends_with(".bias"))
            modules.others.emplace_back(withoutSuffix(weights[i].name, ".weight"));
    }
    modules.linear.resize(linearWeights.size());
    parallelRuns(linearWeights.size(), [&](size_t i) {
        const Weight& weight = weights[linearWeights[i]];
        modules.linear[i] = {std::string(withoutSuffix(weight.name, ".weight")),
                             weight.scheme.quantized,
                             {storedBitsOf(weight), weight.scheme.groupSize, std::nullopt, weight.scheme.name()},
                             weight.shape ? elementCount(*weight.shape) : 0,
                             weight.storedBytes(),
                             !weight.problem};
    });
    return modules;
}

} // namespace

Model::Model(const std::filesystem::path& path)
    : m_checkpoint(openCheckpoint(path)), m_notes(m_checkpoint.config.notes) {
    Claimed claimed = claimWeights(m_checkpoint);
    m_weights = std::move(claimed.weights);
    m_isAdapter = claimed.isAdapter;
    sortLarge(m_weights, naturalLess, &Weight::name);
    refuseRepeatedNames();
    m_hasRules = m_checkpoint.config.quantization || isQuantized();
    if (m_hasRules)
        resolveConfig();
    refuseRotatedWeights();
    const auto assumesZeroPoints = [](const Weight& weight) { return weight.scheme.layout == Layout::Gptq; };
    if (!m_checkpoint.config.quantization && std::ranges::any_of(m_weights, assumesZeroPoints))
        m_notes.emplace_back("no quantization config lies beside the weights, so zero points are read as GPTQ v1");
}

bool Model::isQuantized() const {
    // Of a damaged tensor only the config can tell.
    return std::ranges::any_of(m_weights, [&](const Weight& weight) {
        return weight.scheme.quantized || weight.parts.front()->block != nullptr ||
               (weight.problem && m_checkpoint.config.quantization);
    });
}

void Model::refuseRepeatedNames() {
    for (size_t i = m_weights.size(); i-- > 1;) {
        Weight& first = m_weights[i - 1];
        if (first.name == m_weights[i].name)
            first.problem = first.parts.front()->error(
                "the layer is stored twice, also as " + m_weights[i].parts.front()->name, Error::Kind::StoredTwice);
    }
    const auto repeats = std::ranges::unique(m_weights, {}, &Weight::name);
    m_weights.erase(repeats.begin(), repeats.end());
}

const std::shared_ptr<const Overrides>& Model::overrides() const {
    return m_overrides.get([&] {
        std::vector<size_t> ignored;
        return std::make_shared<const Overrides>(resolveOverrides(m_checkpoint.config, modulesOf(*this, ignored)));
    });
}

void Model::resolveConfig() {
    std::vector<size_t> indices;
    Overrides resolved = resolveOverrides(m_checkpoint.config, modulesOf(*this, indices));
    std::vector<Weight*> weights(indices.size());
    std::ranges::transform(indices, weights.begin(), [&](size_t index) { return &m_weights[index]; });
    for (size_t i = 0; i < resolved.layers.size(); ++i) {
        LayerOverride& layer = resolved.layers[i];
        Weight& weight = *weights[i];
        adoptDeclaredGroupSize(weight, layer.declared);
        if (weight.problem)
            continue;
        // compressed-tensors may keep narrow integers one to a byte.
        const bool isUnpacked = resolved.dialect == Dialect::ConfigGroups && weight.scheme.layout == Layout::ScaledInt8;
        layer.storedBits = isUnpacked ? std::min(8, layer.declared.bits) : storedBitsOf(weight);
        layer.storedGroupSize = weight.scheme.groupSize;
    }
    resolved.lacksConfig = lacksQuantizationConfig(*this);
    findMissingCompanions(m_checkpoint.config, weights, resolved.layers);
    // These are the methods whose NVFP4 the servers load.
    if (resolved.dialect == Dialect::ExcludeModules || resolved.dialect == Dialect::ConfigGroups)
        linkGlobalScales(weights, resolved.layers);
    m_overrides.get([&] { return std::make_shared<const Overrides>(std::move(resolved)); });
}

void Model::refuseRotatedWeights() {
    const auto textOfSetting = [&](std::string_view key) {
        const Json& setting = m_checkpoint.config.setting(key);
        return setting.empty() ? "" : displayText(setting);
    };
    // compressed-tensors may also rotate queries and keys at run time, which leaves the weights alone.
    const std::string transforms = textOfSetting("transform_config");
    const std::string_view key = !textOfSetting("spinquant_config").empty()  ? "spinquant_config"
                                 : !textOfSetting("rotation_config").empty() ? "rotation_config"
                                 : contains(transforms, "\"weight_")         ? "transform_config"
                                                                             : "";
    if (key.empty())
        return;
    // SpinQuant rotates the residual stream, and with it the embeddings and norms too.
    const bool isWholeModel = key == "spinquant_config" || contains(transforms, "embed");
    for (Weight& weight : m_weights) {
        if (!weight.problem && (isWholeModel || weight.scheme.quantized)) {
            weight.problem = weight.parts.front()->error(
                concat(key, " declares a rotation that cannot be undone, so a difference would mean nothing"),
                Error::Kind::Unsupported);
        }
    }
}

} // namespace ql
