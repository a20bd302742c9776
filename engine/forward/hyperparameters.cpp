#include "engine/forward/hyperparameters.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace ql {
namespace {

constexpr int64_t kMaxBlocks = 1024;

enum class MixerKind : uint8_t { Full, Sliding, Linear };

/// True for the last of every `period` blocks.
bool endsPeriod(int64_t block, int64_t period) {
    return period > 0 && (block + 1) % period == 0;
}

float floatOf(const ModelSettings& settings, std::string_view key, std::optional<double> fallback = {}) {
    return static_cast<float>(settings.number(key, fallback));
}

Nonlinearity activationOf(const ModelSettings& settings) {
    static const std::map<std::string, Nonlinearity, std::less<>> known{
        {"silu", Nonlinearity::Silu},          {"swish", Nonlinearity::Silu},
        {"gelu", Nonlinearity::Gelu},          {"gelu_new", Nonlinearity::GeluTanh},
        {"gelu_fast", Nonlinearity::GeluTanh}, {"gelu_pytorch_tanh", Nonlinearity::GeluTanh},
        {"relu", Nonlinearity::Relu}};
    const auto found = known.find(wordOf(settings.value("hidden_act")).value_or(""));
    if (found == known.end())
        settings.refuse("hidden_act");
    return found->second;
}

MixerKind mixerKindOf(const ModelSettings& settings, int64_t block) {
    const bool hasWindow = settings.flag("use_sliding_window", true) && settings.count("sliding_window") > 0;
    if (settings.has("layer_types")) {
        const Json& type = settings.value("layer_types");
        if (type == "sliding_attention" && hasWindow)
            return MixerKind::Sliding;
        if (type == "sliding_attention" && settings.has("use_sliding_window"))
            settings.fail("layer_types", concat("has block ", block, " slide, but the model has no sliding window"));
        if (type == "linear_attention" && settings.has("linear_num_key_heads"))
            return MixerKind::Linear;
        if (type != "full_attention")
            settings.refuse("layer_types");
        return MixerKind::Full;
    }
    if (settings.has("full_attention_interval")) {
        const bool isLinear =
            settings.flag("recurrent_layers", !endsPeriod(block, settings.size("full_attention_interval")));
        return isLinear ? MixerKind::Linear : MixerKind::Full;
    }
    if (settings.flag("last_block_is_full") && block + 1 == settings.count("num_hidden_layers"))
        return MixerKind::Full;
    // A GGUF gives either the period or a flag for each block.
    const bool isInPattern = settings.value("sliding_window_pattern").is_boolean()
                                 ? settings.flag("sliding_window_pattern")
                                 : !endsPeriod(block, settings.count("sliding_window_pattern"));
    return hasWindow && isInPattern && block >= settings.count("max_window_layers") ? MixerKind::Sliding
                                                                                    : MixerKind::Full;
}

DeltaLayer deltaLayerOf(const ModelSettings& settings) {
    DeltaLayer layer{.keyHeads = settings.size("linear_num_key_heads"),
                     .valueHeads = settings.size("linear_num_value_heads"),
                     .keySize = settings.size("linear_key_head_dim"),
                     .convolutionTaps = settings.size("linear_conv_kernel_dim")};
    layer.valueSize = settings.has("linear_value_width")
                          ? ceilDiv(settings.size("linear_value_width"), layer.valueHeads)
                          : settings.size("linear_value_head_dim");
    if (const Json& gate = settings.value("output_gate_type"); !gate.is_null() && gate != "silu" && gate != "swish")
        settings.refuse("output_gate_type"); // transformers would ignore it, and vLLM would not
    if (layer.valueHeads % layer.keyHeads != 0)
        settings.fail("linear_num_value_heads", "is no multiple of the key heads");
    return layer;
}

/// Sets the heads and their size, and returns how many of a head's features the rope may turn.
int64_t readLatentHeads(const ModelSettings& settings, AttentionLayer& layer) {
    const int64_t turned = settings.size("qk_rope_head_dim");
    layer.keyHeads = layer.heads;
    layer.headSize =
        settings.has("qk_nope_head_dim") ? settings.size("qk_nope_head_dim") + turned : settings.size("qk_head_dim");
    if (layer.headSize <= turned)
        settings.fail("qk_head_dim", "leaves no features beside those of the rope");
    layer.latent = {.query = settings.count("q_lora_rank"),
                    .keyValue = settings.size("kv_lora_rank"),
                    .valueSize = settings.size("v_head_dim"),
                    .epsilon = floatOf(settings, "latent_norm_eps", settings.number("rms_norm_eps"))};
    return turned;
}

/// The same for all other attention.
int64_t readHeads(const ModelSettings& settings, bool isSliding, AttentionLayer& layer) {
    // Gemma 4's full blocks have heads of their own, unless per_layer_config has said so already.
    const bool isGlobal = !isSliding && settings.has("global_head_dim") && !settings.has("per_layer_config");
    layer.keyHeads = settings.count("num_key_value_heads", layer.heads);
    if (isGlobal && settings.flag("attention_k_eq_v"))
        layer.keyHeads = settings.count("num_global_key_value_heads", layer.keyHeads);
    if (layer.keyHeads == 0 || layer.heads % layer.keyHeads != 0)
        settings.fail("num_key_value_heads", concat("does not divide the ", layer.heads, " heads"));
    const std::string_view sizeKey = isGlobal ? "global_head_dim" : "head_dim";
    layer.headSize = settings.has(sizeKey) ? settings.size(sizeKey) : settings.size("hidden_size") / layer.heads;
    if (layer.headSize == 0)
        settings.fail("num_attention_heads", "is more than the hidden size");
    return layer.headSize;
}

double scoreScaleOf(const ModelSettings& settings, const AttentionLayer& layer, int64_t block, int64_t blocks) {
    // A GGUF of Gemma does not store query_pre_attn_scalar, and llama.cpp knows the one model that differs by its
    // depth.
    const int64_t usualDivisor =
        settings.count("blocks_of_27b") == blocks ? settings.size("hidden_size") / layer.heads : layer.headSize;
    const double divisor = settings.number("query_pre_attn_scalar", static_cast<double>(usualDivisor));
    double scale = settings.flag("scale_attn_weights", true) ? 1 / std::sqrt(divisor) : 1;
    if (settings.flag("scale_attn_by_inverse_layer_idx"))
        scale /= static_cast<double>(block + 1);
    return layer.latent && layer.rope ? scale * layer.rope->scoreGain : scale;
}

bool borrowsKeysAndValues(const ModelSettings& settings, int64_t block, int64_t blocks) {
    return block >= blocks - settings.count("num_kv_shared_layers");
}

AttentionLayer attentionLayerOf(const ModelSettings& settings, bool isSliding, int64_t block, int64_t blocks) {
    AttentionLayer layer{.heads = settings.size("num_attention_heads"),
                         .window = isSliding ? settings.size("sliding_window") : 0,
                         .scoreCap = floatOf(settings, "attn_logit_softcapping", 0),
                         .normsValues = settings.flag("norms_values"),
                         .hasOutputGate = settings.flag("attn_output_gate"),
                         .hasSinks = settings.flag("has_attention_sinks"),
                         .valuesMayBeKeys = !isSliding && settings.flag("attention_k_eq_v"),
                         .borrowsKeysAndValues = borrowsKeysAndValues(settings, block, blocks)};
    if (!settings.flag("qk_norm_if_stored"))
        layer.normsQueriesAndKeys = settings.flag("use_qk_norm");
    const int64_t turnable =
        settings.has("kv_lora_rank") ? readLatentHeads(settings, layer) : readHeads(settings, isSliding, layer);
    // Despite its name, no_rope_layers has 1 for a block with a rope.
    const bool hasRope = settings.flag("no_rope_layers", !endsPeriod(block, settings.count("no_rope_layer_interval")));
    if (layer.latent || (hasRope && !settings.flag("learns_positions")))
        layer.rope = ropeOf(settings, turnable, isSliding);
    layer.scale = static_cast<float>(scoreScaleOf(settings, layer, block, blocks));
    return layer;
}

bool usesSigmoid(const ModelSettings& settings) {
    constexpr int64_t kGgufSigmoid = 2; // 1 is the softmax
    if (const int64_t gating = settings.count("gguf_gating"); gating > 0) {
        if (gating > kGgufSigmoid)
            settings.refuse("gguf_gating");
        return gating == kGgufSigmoid;
    }
    const Json& function = settings.value("scoring_func");
    if (!function.is_null() && function != "sigmoid" && function != "softmax")
        settings.refuse("scoring_func");
    return function == "sigmoid";
}

Routing routingOf(const ModelSettings& settings) {
    Routing routing{.experts = settings.size("num_experts"),
                    .expertsPerToken = settings.size("num_experts_per_tok"),
                    .usesSigmoid = usesSigmoid(settings),
                    .normalizes = settings.flag("norm_topk_prob", true),
                    .scale = floatOf(settings, "routed_scaling_factor", 1),
                    .groups = std::max<int64_t>(1, settings.count("n_group"))};
    routing.groupsPerToken = routing.groups == 1 ? 1 : settings.size("topk_group");
    const int64_t groupSize = routing.experts / routing.groups;
    if (routing.groups > 1 &&
        (groupSize < 2 || routing.experts % routing.groups != 0 || routing.groupsPerToken > routing.groups))
        settings.fail("n_group", concat("does not fit the ", routing.experts, " experts"));
    if (routing.expertsPerToken > groupSize * routing.groupsPerToken)
        settings.fail("num_experts_per_tok", "is more than there are experts to choose from");
    return routing;
}

std::optional<ExpertLayer> expertLayerOf(const ModelSettings& settings, int64_t block) {
    const Json& denseBlocks = settings.value("mlp_only_layers");
    const bool isDense = block < settings.count("first_k_dense_replace") ||
                         !endsPeriod(block, settings.count("decoder_sparse_step", 1)) ||
                         std::count(denseBlocks.begin(), denseBlocks.end(), block) > 0;
    if (isDense || settings.count("num_experts") == 0 || !settings.flag("enable_moe_block", true))
        return std::nullopt;
    const int64_t width =
        settings.size(settings.has("moe_intermediate_size") ? "moe_intermediate_size" : "intermediate_size");
    return ExpertLayer{
        .routing = routingOf(settings),
        .width = width,
        .sharedWidth = settings.count("shared_expert_intermediate_size", settings.count("n_shared_experts") * width),
        .gatesSharedExpert = settings.flag("gates_shared_expert"),
        .isBesideMlp = settings.flag("experts_beside_mlp")};
}

BlockShape blockShapeOf(const ModelSettings& settings, int64_t block, int64_t blocks) {
    BlockShape shape{.experts = expertLayerOf(settings, block)};
    const MixerKind kind = mixerKindOf(settings, block);
    if (kind == MixerKind::Linear)
        shape.mixer = deltaLayerOf(settings);
    else
        shape.mixer = attentionLayerOf(settings, kind == MixerKind::Sliding, block, blocks);
    if (!shape.experts || shape.experts->isBesideMlp) {
        const bool isDoubled = settings.flag("use_double_wide_mlp") && borrowsKeysAndValues(settings, block, blocks);
        // GPT-2 leaves it out where it is four times the hidden size.
        shape.mlpWidth =
            settings.has("intermediate_size") ? settings.size("intermediate_size") : 4 * settings.size("hidden_size");
        shape.mlpWidth *= isDoubled ? 2 : 1;
    }
    return shape;
}

} // namespace

Hyperparameters::Hyperparameters(const ModelSettings& settings) {
    if (!settings.isKnownArchitecture())
        throw Error(settings.unknown().value());
    // Gemma 4's "vision" lets the tokens of an image see each other, which text does not notice.
    if (settings.value("use_bidirectional_attention") == "all")
        settings.refuse("use_bidirectional_attention");
    vocabulary = settings.count("vocab_size");
    width = settings.size("hidden_size");
    learnsPositions = settings.flag("learns_positions");
    context = learnsPositions ? settings.size("max_position_embeddings") : settings.count("max_position_embeddings");
    normEpsilon = floatOf(settings, "rms_norm_eps");
    centersNorms = settings.flag("centers_norms");
    normWeightOffset = floatOf(settings, "norm_weight_offset", 0);
    normsOutputs = settings.flag("norms_outputs");
    isParallel = settings.flag("use_parallel_residual");
    scalesBlockOutput = settings.flag("scales_block_output");
    activation = activationOf(settings);
    gatesMlp = settings.flag("gates_mlp", true);
    mayFuseGate = settings.flag("fuses_gate");
    if (settings.has("swiglu_alpha"))
        swigluClamp = {.alpha = floatOf(settings, "swiglu_alpha"), .limit = floatOf(settings, "swiglu_limit")};
    embeddingScale = settings.flag("scales_embeddings") ? std::sqrt(static_cast<float>(width)) : 1;
    blockEmbeddingWidth = settings.count("hidden_size_per_layer_input");
    logitCap = floatOf(settings, "final_logit_softcapping", 0);

    // A GGUF counts the blocks that predict further tokens among the others.
    predictionBlocks = settings.count("num_nextn_predict_layers");
    const bool isGguf = settings.isGguf();
    const std::string_view countKey = isGguf ? "block_count" : "num_hidden_layers";
    const int64_t count = settings.size(countKey) - (isGguf ? predictionBlocks : 0);
    if (count < 1 || count > kMaxBlocks)
        settings.fail(countKey, concat("gives ", count, " blocks to run, and not from 1 to ", kMaxBlocks));
    for (int64_t block = 0; block < count; ++block)
        blocks.push_back(blockShapeOf(settings.ofBlock(block), block, count));
}

} // namespace ql
