// The choices of llama.cpp's llama-quant.cpp, without those for single architectures such as Falcon.

#include "engine/planner/stock_mixes.h"

#include "engine/core/name_parts.h"
#include "engine/core/text.h"
#include "engine/pairing/layouts.h"
#include "engine/planner/estimate.h"

#include <ranges>

namespace ql {
namespace {

using TypeName = std::string_view;

/// The tensors that some recipe treats apart.
enum class Kind : uint8_t { Head, Embedding, Queries, Keys, Values, AttentionOutput, Down, Other };

/// All that the recipes ask of a tensor and its model.
struct Place {
    Kind kind = Kind::Other;
    /// It is the `index`-th of `count` of its kind.
    int64_t index = 0;
    int64_t count = 0;
    bool sharesKeysWidely = false; ///< four heads or more to a key
    int64_t experts = 0;
    bool hasImportance = false;

    [[nodiscard]] bool isInFirst(int64_t fraction) const { return index < count / fraction; }
    /// The first and the last eighth, and every third in between.
    [[nodiscard]] bool getsMoreBits() const {
        return isInFirst(8) || index >= 7 * count / 8 || (index - count / 8) % 3 == 2;
    }
    [[nodiscard]] bool isLikeMixtral() const { return experts == 8; }
};

struct Mix {
    std::string_view name;
    TypeName usual;
    TypeName head = "Q6_K";
    /// Nothing for the usual type.
    TypeName (*exception)(const Place&) = [](const Place& /*place*/) { return TypeName(); };
    bool needsImportance = false;
};

TypeName ofIq2Xs(const Place& place) {
    switch (place.kind) {
    case Kind::Embedding: return "Q2_K";
    case Kind::Keys: return place.isLikeMixtral() ? "Q4_K" : "";
    case Kind::Values: return place.sharesKeysWidely || place.experts >= 4 ? "Q4_K" : "Q2_K";
    case Kind::Down: return place.isInFirst(8) ? "Q2_K" : "";
    default: return {};
    }
}

TypeName ofQ2K(const Place& place) {
    if (place.kind == Kind::Values)
        return place.sharesKeysWidely ? "Q4_K" : "Q3_K";
    return place.kind == Kind::Down || place.kind == Kind::AttentionOutput ? "Q3_K" : "";
}

TypeName ofIq3Xxs(const Place& place) {
    switch (place.kind) {
    case Kind::Embedding:
    case Kind::AttentionOutput: return "IQ3_S";
    case Kind::Queries:
    case Kind::Keys: return "IQ2_S";
    case Kind::Values: return place.sharesKeysWidely ? "Q4_K" : "";
    default: return {};
    }
}

TypeName ofQ3KM(const Place& place) {
    switch (place.kind) {
    case Kind::Values: return place.index < 2 ? "Q5_K" : "Q4_K";
    case Kind::Down: return place.isInFirst(16) ? "Q5_K" : "Q4_K";
    case Kind::AttentionOutput: return "Q4_K";
    default: return {};
    }
}

TypeName ofIq4Xs(const Place& place) {
    const bool isRaised = place.kind == Kind::Values
                              ? place.sharesKeysWidely
                              : place.kind == Kind::Down && place.isInFirst(8) && !place.hasImportance;
    return isRaised ? "Q5_K" : "";
}

TypeName ofQ4KMAndQ5KM(const Place& place) {
    return (place.kind == Kind::Values || place.kind == Kind::Down) && place.getsMoreBits() ? "Q6_K" : "";
}

const auto kMixes = std::to_array<Mix>({{"IQ2_XS", "IQ2_XS", "Q5_K", ofIq2Xs, true},
                                        {"Q2_K", "Q2_K", "Q6_K", ofQ2K},
                                        {"IQ3_XXS", "IQ3_XXS", "Q5_K", ofIq3Xxs, true},
                                        {"Q3_K_M", "Q3_K", "Q6_K", ofQ3KM},
                                        {"IQ4_XS", "IQ4_XS", "Q6_K", ofIq4Xs},
                                        {"Q4_K_M", "Q4_K", "Q6_K", ofQ4KMAndQ5KM},
                                        {"Q5_K_M", "Q5_K", "Q6_K", ofQ4KMAndQ5KM},
                                        {"Q6_K", "Q6_K"},
                                        {"Q8_0", "Q8_0", "Q8_0"}});

TypeName typeOf(const Mix& mix, const Place& place) {
    if (place.kind == Kind::Head)
        return mix.head;
    const TypeName exception = mix.exception(place);
    const TypeName type = exception.empty() ? mix.usual : exception;
    const bool isKeysOrValues = place.kind == Kind::Keys || place.kind == Kind::Values;
    if (place.isLikeMixtral() && isKeysOrValues && mix.usual != "IQ2_XS")
        return "Q8_0";
    if (place.isLikeMixtral() && place.kind == Kind::AttentionOutput && mix.usual != "Q6_K" && mix.usual != "Q8_0")
        return "Q5_K";
    constexpr int64_t kBlocksOf70B = 80;
    const bool isValuesOf70B = place.kind == Kind::Values && place.count == kBlocksOf70B && place.sharesKeysWidely;
    return isValuesOf70B && mix.usual != "IQ2_XS" && (type == "Q3_K" || type == "Q4_K") ? "Q5_K" : type;
}

/// For rows that a block of 256 does not divide.
TypeName inSmallBlocks(TypeName type, Kind kind) {
    static const std::map<TypeName, TypeName> fallbacks{
        {"Q2_K", "Q4_0"}, {"Q3_K", "Q4_0"}, {"Q4_K", "Q5_0"}, {"Q5_K", "Q5_1"}};
    if (kind == Kind::Head)
        return "Q8_0";
    if (type.starts_with("IQ"))
        return "IQ4_NL";
    return fallbacks.contains(type) ? fallbacks.at(type) : "Q8_0";
}

Kind kindOf(const PlanLayer& layer) {
    static const std::vector<std::pair<std::string_view, Kind>> kinds{
        {"attn_qkv.", Kind::Values}, {"attn_kv_b.", Kind::Values}, {"attn_v.", Kind::Values},
        {"attn_k.", Kind::Keys},     {"attn_q.", Kind::Queries},   {"attn_output.", Kind::AttentionOutput},
        {"ffn_down", Kind::Down}};
    if (layer.isHead || layer.isEmbedding)
        return layer.isHead ? Kind::Head : Kind::Embedding;
    const std::string names = join(layer.targets, " ");
    const auto found = std::ranges::find_if(kinds, [&](const auto& kind) { return names.contains(kind.first); });
    return found == kinds.end() ? Kind::Other : found->second;
}

std::vector<Place> placesOf(const PlanSpace& space) {
    const Sizes sizes(space.model->checkpoint().config);
    Place common{.sharesKeysWidely = sizes.keyHeads > 0 && sizes.heads >= 4 * sizes.keyHeads,
                 .hasImportance = space.importance != nullptr};
    int64_t blocks = 0;
    int64_t values = 0;
    std::vector<Place> places;
    for (const PlanLayer& layer : space.layers) {
        const int64_t block = splitName(layer.name).block.value_or(0);
        const Kind kind = kindOf(layer);
        blocks = std::max(blocks, block + 1);
        common.experts = std::max(common.experts, std::ssize(layer.tensors));
        places.push_back({kind, kind == Kind::Values ? values++ : block});
    }
    for (Place& place : places) {
        common.kind = place.kind;
        common.index = place.index;
        common.count = place.kind == Kind::Values ? values : blocks;
        place = common;
    }
    return places;
}

} // namespace

std::vector<NamedPlan> stockMixes(const PlanSpace& space) {
    if (space.quantizer != Quantizer::LlamaCpp)
        return {};
    const std::vector<Place> places = placesOf(space);
    std::vector<NamedPlan> plans;
    for (const Mix& mix : kMixes) {
        if (mix.needsImportance && !space.importance)
            continue;
        Plan& plan = plans.emplace_back(NamedPlan{.name = std::string(mix.name), .isMadeElsewhere = true}).plan;
        for (const auto& [layer, place] : std::views::zip(space.layers, places)) {
            const TypeName name = typeOf(mix, place);
            TypeId type = typeNamed(space.quantizer, name);
            if (layer.tensors.front().extent.cols % space.types()[type].rowMultiple != 0)
                type = typeNamed(space.quantizer, inSmallBlocks(name, place.kind));
            plan.choices.push_back({nearestPossible(space, layer, type)});
        }
    }
    return plans;
}

std::optional<NamedPlan> stockMixNear(const PlanSpace& space, uint64_t bytes) {
    const std::vector<NamedPlan> mixes = stockMixes(space);
    const auto nearest = std::ranges::min_element(mixes, {}, [&](const NamedPlan& mix) {
        const uint64_t own = estimatePlan(space, mix.plan).bytes;
        return std::max(own, bytes) - std::min(own, bytes);
    });
    return nearest == mixes.end() ? std::nullopt : std::optional(*nearest);
}

std::optional<NamedPlan> stockMixNamed(const PlanSpace& space, std::string_view name) {
    const std::vector<NamedPlan> mixes = stockMixes(space);
    const auto found = std::ranges::find(mixes, upperCase(name), &NamedPlan::name);
    return found == mixes.end() ? std::nullopt : std::optional(*found);
}

} // namespace ql
