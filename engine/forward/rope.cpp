#include "engine/forward/rope.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <numbers>

namespace ql {
namespace {

using Scaling = Rope::Scaling;

constexpr double kFullTurn = 2 * std::numbers::pi;

/// The rope's own settings. Gemma has one set for its sliding blocks and one for the others, which older configs and
/// GGUFs give as no more than a second base.
Json ownSettings(const ModelSettings& block, bool isSliding) {
    const std::string_view key = block.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
    const Json& given = block.value(key);
    if (!given.is_null() && !given.is_object())
        block.fail(key, "is not an object");
    const bool isByKind = given.contains("full_attention") || given.contains("sliding_attention");
    Json own = isByKind ? member(given, isSliding ? "sliding_attention" : "full_attention") : given;
    const bool hasLocalBase = isSliding && block.has("rope_local_base_freq");
    if (!own.is_object() || (hasLocalBase && !isByKind))
        own = Json::object();
    if (hasLocalBase)
        own.emplace("rope_theta", block.value("rope_local_base_freq"));
    // Phi-3 keeps this at the top of its config, and there it counts.
    if (block.has("original_max_position_embeddings"))
        own.erase("original_max_position_embeddings");
    block.checkRopeKeys(own);
    return own;
}

Scaling scalingOf(const ModelSettings& rope) {
    static const std::map<std::string, Scaling, std::less<>> kinds{
        {"default", Scaling::None},    {"none", Scaling::None},
        {"mrope", Scaling::None},      {"linear", Scaling::Linear},
        {"dynamic", Scaling::Dynamic}, {"yarn", Scaling::Yarn},
        {"llama3", Scaling::Llama3},   {"longrope", Scaling::LongRope},
        {"su", Scaling::LongRope},     {"proportional", Scaling::Proportional}};
    const std::string_view key = rope.has("rope_type") ? "rope_type" : "type";
    if (rope.has("long_factor") && rope.value(key) == "yarn") // as early configs of Phi-3 call it
        return Scaling::LongRope;
    if (!rope.has(key)) // early GGUFs have only a factor, which transformers would pass over
        return rope.isGguf() && rope.has("factor") ? Scaling::Linear : Scaling::None;
    const auto found = kinds.find(wordOf(rope.value(key)).value_or(""));
    if (found == kinds.end())
        rope.refuse(key);
    return found->second;
}

std::vector<double> divisorsOf(const ModelSettings& rope, std::string_view key, int64_t pairs) {
    std::vector<double> divisors;
    for (const Json& item : rope.value(key))
        divisors.push_back(numberOf(item).value_or(0));
    if (std::ssize(divisors) != pairs || std::ranges::any_of(divisors, [](double divisor) { return !(divisor > 0); }))
        rope.fail(key, concat("is not a list of ", pairs, " positive numbers"));
    return divisors;
}

void readYarn(const ModelSettings& settings, Rope& rope) {
    const auto gainFor = [&](double weight) { return rope.factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(rope.factor); };
    // DeepSeek's weights of the gain. Its GGUFs store a tenth of the second, which then serves for both.
    const double ofGguf = 10 * settings.number("gguf_log_multiplier", 0);
    const double ofTurned = settings.number("mscale", ofGguf);
    const double ofAll = settings.number("mscale_all_dim", ofGguf);
    const double usualGain = ofTurned > 0 && ofAll > 0 ? gainFor(ofTurned) / gainFor(ofAll) : gainFor(1);
    rope.gain = settings.number("attention_factor", usualGain);
    rope.scoreGain = gainFor(ofAll) * gainFor(ofAll);
    rope.fastTurns = settings.number("beta_fast", 32);
    rope.slowTurns = settings.number("beta_slow", 1);
    rope.roundsBlend = settings.flag("truncate", true);
}

void readLongRope(const ModelSettings& settings, Rope& rope) {
    if (settings.has("gguf_gain")) // a GGUF has the divisors as tensors
        return;
    rope.shortDivisors = divisorsOf(settings, "short_factor", rope.features / 2);
    rope.longDivisors = divisorsOf(settings, "long_factor", rope.features / 2);
    const auto original = static_cast<double>(rope.originalContext);
    const double factor = settings.number("factor", settings.number("max_position_embeddings") / original);
    rope.gain =
        settings.number("attention_factor", factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(original)));
}

/// How much of a pair's frequency Yarn slows down, from 0 to 1.
double yarnBlend(const Rope& rope, double pair) {
    const auto features = static_cast<double>(rope.features);
    const auto pairThatTurns = [&](double turns) {
        return features * std::log(static_cast<double>(rope.originalContext) / (turns * kFullTurn)) /
               (2 * std::log(rope.base));
    };
    const double fast = pairThatTurns(rope.fastTurns);
    const double slow = pairThatTurns(rope.slowTurns);
    const double first = std::max(rope.roundsBlend ? std::floor(fast) : fast, 0.0);
    const double last = std::min(rope.roundsBlend ? std::ceil(slow) : slow, features - 1);
    return std::clamp((pair - first) / (last == first ? 0.001 : last - first), 0.0, 1.0);
}

double llama3Blend(const Rope& rope, double frequency) {
    const double turns = static_cast<double>(rope.originalContext) * frequency / kFullTurn;
    return std::clamp((rope.fastTurns - turns) / (rope.fastTurns - rope.slowTurns), 0.0, 1.0);
}

double scaled(const Rope& rope, size_t pair, double frequency, int64_t contextLength) {
    const auto blended = [&](double slowed) { return frequency * (1 - slowed + slowed / rope.factor); };
    const auto pairs = static_cast<double>(rope.features) / 2;
    switch (rope.scaling) {
    case Scaling::Linear: return frequency / rope.factor;
    case Scaling::Yarn: return blended(yarnBlend(rope, static_cast<double>(pair)));
    case Scaling::Llama3: return blended(llama3Blend(rope, frequency));
    case Scaling::Proportional:
        return static_cast<double>(pair) < std::floor(rope.turningShare * pairs) ? frequency / rope.factor : 0;
    case Scaling::LongRope: {
        const std::vector<double>& divisors =
            contextLength > rope.originalContext ? rope.longDivisors : rope.shortDivisors;
        return divisors.empty() ? frequency : frequency / divisors[pair];
    }
    case Scaling::None:
    case Scaling::Dynamic: break;
    }
    return frequency;
}

} // namespace

Rope ropeOf(const ModelSettings& block, int64_t headSize, bool isSliding) {
    const ModelSettings settings = block.within(ownSettings(block, isSliding));
    Rope rope{.isInterleaved = settings.flag("rope_interleave"),
              .base = settings.number("rope_theta"),
              .scaling = scalingOf(settings)};
    const double share = settings.number("partial_rotary_factor", 1);
    if (share > 1)
        settings.fail("partial_rotary_factor", "is more than 1");
    if (share < 1 && !block.has("partial_rotary_factor") && rope.scaling != Scaling::Proportional)
        settings.refuse(
            "partial_rotary_factor"); // transformers would ignore it in this architecture, and others would not

    const bool turnsWholeHead = rope.scaling == Scaling::Proportional;
    rope.turningShare = turnsWholeHead ? share : 1;
    const std::string_view countKey =
        isSliding && settings.has("sliding_rotary_dim") ? "sliding_rotary_dim" : "rotary_dim";
    rope.features = settings.count(
        countKey, turnsWholeHead ? headSize : static_cast<int64_t>(static_cast<double>(headSize) * share));
    if (rope.features > headSize)
        settings.fail(settings.has(countKey) ? countKey : "head_dim",
                      concat("has the rope turn ", rope.features, " of a head's ", headSize, " features"));
    if (rope.base <= 1)
        settings.fail("rope_theta", "is not above 1");
    const int64_t trainedContext = settings.count("max_position_embeddings");
    rope.originalContext = rope.scaling == Scaling::Dynamic
                               ? trainedContext
                               : settings.count("original_max_position_embeddings", trainedContext);
    if (rope.scaling != Scaling::None && rope.originalContext < 2)
        settings.fail("max_position_embeddings", "is missing, and the rope's scaling needs it");
    // llama.cpp takes a factor of 0 for none.
    rope.factor = settings.number("factor", 0) > 0 ? settings.number("factor") : 1;
    if (rope.scaling == Scaling::Yarn) {
        readYarn(settings, rope);
    } else if (rope.scaling == Scaling::LongRope) {
        readLongRope(settings, rope);
    } else if (rope.scaling == Scaling::Llama3) {
        rope.fastTurns = settings.number("high_freq_factor");
        rope.slowTurns = settings.number("low_freq_factor");
    }
    rope.gain *= settings.number("gguf_gain", 1);
    return rope;
}

std::vector<double> frequenciesOf(const Rope& rope, int64_t contextLength) {
    const auto features = static_cast<double>(rope.features);
    double base = rope.base;
    if (rope.scaling == Scaling::Dynamic && contextLength > rope.originalContext) {
        const double stretch = static_cast<double>(contextLength) / static_cast<double>(rope.originalContext);
        base *= std::pow(rope.factor * (stretch - 1) + 1, features / (features - 2));
    }
    std::vector<double> frequencies(static_cast<size_t>(rope.features / 2));
    for (size_t pair = 0; pair < frequencies.size(); ++pair)
        frequencies[pair] =
            scaled(rope, pair, std::pow(base, -2 * static_cast<double>(pair) / features), contextLength);
    return frequencies;
}

} // namespace ql
