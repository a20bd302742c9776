// LoRA adapters of PEFT, kohya, diffusers, ComfyUI and llama.cpp. An adapter is a model whose weights are the changes
// that it makes, under the names of the tensors that it changes. For rank r, K inputs and N outputs:
//   down [r, K...]   up [N, r]   change = scale * up * down

#include "engine/core/pattern.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/arithmetic.h"
#include "engine/matrix/held.h"
#include "engine/matrix/patch.h"
#include "engine/matrix/scaled.h"
#include "engine/matrix/transposed.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace ql {
namespace {

enum Role : uint8_t { Down, Up, Alpha, Magnitude, UpBias, Diff, BiasDiff, Foreign };

struct Suffix {
    std::string_view text;
    Role role;
};

constexpr auto kSuffixes = std::to_array<Suffix>({{".lora_A.weight", Down},
                                                  {".lora_B.weight", Up},
                                                  {".lora_embedding_A", Down},
                                                  {".lora_embedding_B", Up},
                                                  {".lora_down.weight", Down},
                                                  {".lora_up.weight", Up},
                                                  {".lora.down.weight", Down},
                                                  {".lora.up.weight", Up},
                                                  {"_lora.down.weight", Down},
                                                  {"_lora.up.weight", Up},
                                                  {".lora_linear_layer.down.weight", Down},
                                                  {".lora_linear_layer.up.weight", Up},
                                                  {".weight.lora_a", Down},
                                                  {".weight.lora_b", Up},
                                                  {".alpha", Alpha},
                                                  {".lora_magnitude_vector", Magnitude},
                                                  {".lora_magnitude_vector.weight", Magnitude},
                                                  {".dora_scale", Magnitude},
                                                  {".lora_B.bias", UpBias},
                                                  {".diff", Diff},
                                                  {".diff_b", BiasDiff}});

using Module = std::array<const StoredTensor*, Foreign + 1>;

std::string without(std::string name, std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) {
        if (const size_t at = name.find(word); at != std::string::npos)
            name.erase(at, word.size());
    }
    return name;
}

/// The module that a tensor belongs to, and its role there.
std::optional<std::pair<std::string, Role>> placeOf(const StoredTensor& tensor) {
    const std::string name = without(tensor.name, {".default", ".processor"});
    for (const auto& [suffix, role] : kSuffixes) {
        if (name.ends_with(suffix))
            return std::pair(std::string(withoutSuffix(name, suffix)), role);
    }
    for (const std::string_view word : {".lora_mid", ".hada_", ".lokr_", ".oft_"}) {
        if (const size_t at = name.find(word); at != std::string::npos)
            return std::pair(name.substr(0, at), Foreign);
    }
    return std::nullopt;
}

std::string baseNameOf(const std::string& name) {
    const std::string own = without(name, {"base_model.model.", ".base_layer", ".modules_to_save.default"});
    return own.ends_with("to_out") ? own + ".0" : own; // the oldest diffusers left the index out
}

/// Some models have low-rank parts of their own, which are a small share of them.
bool isAdapter(const Checkpoint& checkpoint) {
    int64_t excess = 0;
    for (const StoredTensor& tensor : checkpoint.tensors) {
        const bool mayAdapt =
            contains(tensor.name, "lo") || contains(tensor.name, ".diff") || contains(tensor.name, "hada");
        excess += static_cast<int64_t>(tensor.byteSize) * (mayAdapt && placeOf(tensor) ? 1 : -1);
    }
    return excess > 0 || checkpoint.files.front()->name.starts_with("adapter_model");
}

class Describer {
public:
    explicit Describer(const Checkpoint& checkpoint) : m_checkpoint(checkpoint) {
        std::string text = checkpoint.config.adapterText;
        if (text.empty())
            text = valueOf(checkpoint.metadata, "lora_adapter_metadata").value_or("{}");
        m_config = parseJson(text, checkpoint.files.front()->name);
        // diffusers puts the component in front of each key.
        constexpr int kMaxComponents = 16;
        for (int components = 0; const auto& [key, value] : m_config.items()) {
            if (!key.ends_with("alpha_pattern") || !value.is_object())
                continue;
            if (++components > kMaxComponents)
                throw Error(checkpoint.files.front()->name,
                            concat("its config has more components than the limit of ", kMaxComponents));
            const std::string component = Pattern::literal(withoutSuffix(key, "alpha_pattern"));
            for (const std::string& rule : keysInFileOrder(text, {key}))
                m_alphas.emplace_back(Pattern(concat(component, "(.*\\.)?(", rule, ")$"), Pattern::Anchor::AtStart),
                                      member(value, rule));
        }
    }

    void describeProduct(const std::string& name, const Module& parts, Weight& weight) const {
        Adaptation adaptation = adaptationOf(name, parts, weight);
        const StoredTensor& down = *parts[Down];
        const StoredTensor& up = *parts[Up];
        const bool isTransposed = contains(down.name, "lora_embedding") || isGgufEmbedding(down) ||
                                  flagOf(setting(name, "fan_in_fan_out")).value_or(false);
        const Extent extent{up.shape[0], elementCount(down.shape) / adaptation.rank};
        // Two small factors can ask for any amount of work.
        constexpr int64_t kMaxWeights = int64_t{1} << 34;
        if (extent.rows > kMaxWeights / extent.cols)
            weight.refuse("a change of more weights than the limit of 2^34");
        weight.shape = isTransposed ? Shape{extent.cols, extent.rows} : down.shape;
        weight.shape->front() = isTransposed ? extent.cols : extent.rows;
        if (const StoredTensor* magnitude = parts[Magnitude]) {
            const bool isPerInput = magnitude->shape.size() > 1 && magnitude->shape[0] == 1 && extent.rows > 1;
            adaptation.magnitudes = &ofFloats(*magnitude, isPerInput ? extent.cols : extent.rows);
            adaptation.hasMagnitudePerColumn = isPerInput != isTransposed;
        }
        weight.scheme = {.family = concat(adaptation.magnitudes != nullptr ? "dora-r" : "lora-r", adaptation.rank)};
        weight.decodeWith([&down, &up, extent, isTransposed, rank = adaptation.rank, scale = adaptation.scale] {
            const MatrixPtr change = product(plainMatrix(up, {extent.rows, rank}),
                                             isGgufEmbedding(down) ? transposed(plainMatrix(down, {extent.cols, rank}))
                                                                   : plainMatrix(down, {rank, extent.cols}),
                                             static_cast<float>(scale));
            return isTransposed ? transposed(change) : change;
        });
        weight.adaptation = std::make_shared<Adaptation>(adaptation);
    }

    void describeBias(const std::string& name, const Module& parts, Weight& weight) const {
        const Adaptation adaptation = adaptationOf(name, parts, weight);
        weight.bePlain();
        weight.decodeWith([bias = parts[UpBias], scale = static_cast<float>(adaptation.scale)] {
            return rowsTimes(plainRow(ofFloats(*bias)), held({scale}));
        });
        weight.adaptation = std::make_shared<Adaptation>(adaptation);
    }

private:
    static bool isGgufEmbedding(const StoredTensor& down) { return down.name == "token_embd.weight.lora_a"; }

    [[nodiscard]] const Json& setting(const std::string& name, std::string_view key) const {
        const Json& own = member(m_config, concat(name.substr(0, name.find('.') + 1), key));
        return own.is_null() ? member(m_config, key) : own;
    }

    void refuseOtherMethods(const std::string& name, const Module& parts, const Weight& weight) const {
        if (parts[Foreign] != nullptr)
            weight.refuse("the factorisation of " + parts[Foreign]->name);
        if (const std::string type = wordOf(setting(name, "peft_type")).value_or("LORA"); type != "LORA")
            weight.refuse("PEFT's " + type);
        if (!setting(name, "target_parameters").empty() && contains(name, "experts"))
            weight.refuse("an adapter on stacked experts (target_parameters)");
        const std::string start = lowerCase(wordOf(setting(name, "init_lora_weights")).value_or(""));
        if (start.starts_with("pissa") || start == "olora" || start == "corda")
            weight.refuse(concat("an adapter from ", start, ", which belongs to an altered base model,"));
    }

    [[nodiscard]] Adaptation adaptationOf(const std::string& name, const Module& parts, const Weight& weight) const {
        refuseOtherMethods(name, parts, weight);
        const auto lack = [&](std::string_view what) {
            return weight.parts.front()->error(concat(what, " is missing"), Error::Kind::Incomplete);
        };
        if (parts[Down] == nullptr || parts[Up] == nullptr)
            throw lack("one of its two factors");
        if (m_config.empty() && m_checkpoint.files.front()->name.starts_with("adapter_model"))
            throw lack("adapter_config.json, which holds its scale,");
        const Shape& down = ofFloats(*parts[Down]).shape;
        const Shape& up = ofFloats(*parts[Up]).shape;
        constexpr int64_t kMostRank = 4096;
        const int64_t rank = up.size() < 2 ? 0 : elementCount(up) / up[0];
        if (rank == 0 || down.size() < 2 || down[isGgufEmbedding(*parts[Down]) ? 1 : 0] != rank)
            throw parts[Down]->error(concat("its factors ", shapeText(down), " and ", shapeText(up), " do not fit"));
        if (rank > kMostRank)
            weight.refuse(concat("a rank above the limit of ", kMostRank));
        const auto size = static_cast<double>(rank);
        const double alpha = alphaOf(name, parts).value_or(size);
        return {rank, alpha, alpha / (flagOf(setting(name, "use_rslora")).value_or(false) ? std::sqrt(size) : size)};
    }

    [[nodiscard]] std::optional<double> alphaOf(const std::string& name, const Module& parts) const {
        if (parts[Alpha] != nullptr && elementCount(parts[Alpha]->shape) != 1)
            throw parts[Alpha]->error("expected one number");
        if (parts[Alpha] != nullptr)
            return readValues(plainRow(*parts[Alpha]), {}).front();
        if (const auto text = valueOf(m_checkpoint.metadata, "adapter.lora.alpha"))
            return parseNumber(*text) == 0 ? std::nullopt : parseNumber(*text);
        const auto rule = std::ranges::find_if(m_alphas, [&](const auto& own) { return own.first.matches(name); });
        return numberOf(rule != m_alphas.end() ? rule->second : setting(name, "lora_alpha"));
    }

    const Checkpoint& m_checkpoint;
    Json m_config;
    std::vector<std::pair<Pattern, Json>> m_alphas; ///< in file order
};

void beDifference(Weight& weight) {
    weight.bePlain();
    weight.adaptation = std::make_shared<Adaptation>();
}

} // namespace

void claimLora(Claims& claims) {
    const Checkpoint& checkpoint = claims.checkpoint();
    if (!isAdapter(checkpoint))
        return;
    const Describer describer(checkpoint);
    std::map<std::string, Module> modules;
    for (const StoredTensor& tensor : checkpoint.tensors) {
        if (const auto place = placeOf(tensor)) {
            modules[baseNameOf(place->first)][place->second] = &tensor;
            claims.drop(tensor);
        } else if (tensor.block == nullptr) { // it replaces the base model's tensor
            claims.add(baseNameOf(tensor.name), {&tensor}, &Weight::bePlain);
        }
    }
    for (const auto& module : modules) {
        const std::string& name = module.first;
        const Module& parts = module.second;
        if (parts[Down] != nullptr || parts[Up] != nullptr || parts[Foreign] != nullptr)
            claims.add(name + ".weight", {parts[Down], parts[Up], parts[Alpha], parts[Magnitude], parts[Foreign]},
                       [&](Weight& weight) { describer.describeProduct(name, parts, weight); });
        if (parts[UpBias] != nullptr)
            claims.add(name + ".bias", {parts[UpBias]},
                       [&](Weight& weight) { describer.describeBias(name, parts, weight); });
        for (const Role role : {Diff, BiasDiff}) {
            if (parts[role] != nullptr)
                claims.add(name + (role == Diff ? ".weight" : ".bias"), {parts[role]}, beDifference);
        }
    }
    claims.markAsAdapter();
}

} // namespace ql
