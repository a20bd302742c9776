"""Describes one tiny model for each way in which llama.cpp's converter lays out tensors."""
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from checkpoints import Tensors

Settings = dict[str, Any]
Edit = Callable[[Tensors], Tensors]


@dataclass
class Case:
    model: str  # the transformers class that gives names and shapes
    config: Settings
    edits: tuple[Edit, ...] = ()  # from what transformers saves to what is published
    written_config: Settings | None = None  # replaces config.json, where transformers lacks the published form
    options: Settings = field(default_factory=dict)  # of the converter
    tokens: int = 0  # the size of the tokenizer, where the converter cuts the embedding to it


def rename(*rules: tuple[str, str]) -> Edit:
    def renamed(name: str) -> str:
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        return name
    return lambda tensors: {renamed(name): tensor for name, tensor in tensors.items()}


def drop(pattern: str) -> Edit:
    return lambda tensors: {name: tensor for name, tensor in tensors.items() if not re.search(pattern, name)}


def add(shapes: dict[str, tuple[int, ...]]) -> Edit:
    return lambda tensors: tensors | {name: torch.empty(shape) for name, shape in shapes.items()}


def fuse_experts(prefix: str, layers: int = 1, transposed: bool = False) -> tuple[Edit, ...]:
    shapes = {"gate_up_proj": (2 * EXPERT_FFN, HIDDEN), "down_proj": (HIDDEN, EXPERT_FFN)}
    fused = {f"{prefix}.layers.{layer}.mlp.experts.{name}": (EXPERTS, *(shape[::-1] if transposed else shape))
             for layer in range(layers) for name, shape in shapes.items()}
    return drop(rf"^{prefix}\..*\.experts\."), add(fused)


def add_prediction_layer(tensors: Tensors) -> Tensors:
    """Qwen's multi-token prediction, which transformers lacks: an attention layer and what feeds it."""
    layer = {"mtp.layers.0." + name.partition(".layers.1.")[2]: tensor.shape
             for name, tensor in tensors.items() if ".layers.1." in name}
    norms = {f"mtp.{name}.weight": (HIDDEN,) for name in ("norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden")}
    return add(layer | norms | {"mtp.fc.weight": (HIDDEN, 2 * HIDDEN)})(tensors)


def pack_mxfp4(tensors: Tensors) -> Tensors:
    for name in [name for name in tensors if re.search(r"experts\.\w+_proj$", name)]:
        experts, inputs, outputs = tensors.pop(name).shape
        tensors[name + "_blocks"] = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
        tensors[name + "_scales"] = torch.randint(120, 128, (experts, outputs, inputs // 32), dtype=torch.uint8)
    return tensors


def written(architecture: str, model_type: str, config: Settings, *edits: Edit,
            model: str = "LlamaForCausalLM") -> Case:
    """A model whose published config transformers cannot write, with tensors shaped after `model`."""
    return Case(model, config, edits, {"architectures": [architecture], "model_type": model_type, **config})


def multimodal(model: str, text: Settings, vision: Settings, *edits: Edit, tokens: int = 0, **more: Any) -> Case:
    # One tensor stands for the tower, which the converter leaves out.
    towers = drop(r"(visual|vision_tower|vision_model|audio_tower)\.(?!.*(post_layernorm|merger\.norm)\.weight)")
    return Case(model, {"text_config": text, "vision_config": vision, **more}, (towers, *edits), tokens=tokens)


# With heads of 4 rows the permutation would be its own inverse, and so would a 2 x 2 tiling of value heads.
HIDDEN, HEAD, EXPERTS, EXPERT_FFN = 24, 6, 3, 4
TOKENS = dict(vocab_size=20, bos_token_id=1, eos_token_id=2, pad_token_id=0)
BASE = dict(TOKENS, hidden_size=HIDDEN, num_hidden_layers=1)
HEADS = dict(BASE, num_attention_heads=4, max_position_embeddings=32)
DENSE = dict(HEADS, num_key_value_heads=2, head_dim=HEAD, intermediate_size=10, rms_norm_eps=1e-6)
BIASED = dict(DENSE, attention_bias=True)
LOCAL_MOE = dict(DENSE, num_local_experts=EXPERTS, num_experts_per_tok=2, intermediate_size=EXPERT_FFN)
QWEN_MOE = dict(DENSE, num_experts=EXPERTS, num_experts_per_tok=2, moe_intermediate_size=EXPERT_FFN)
SHARED_MOE = dict(QWEN_MOE, shared_expert_intermediate_size=5)
ROUTED = dict(n_routed_experts=EXPERTS, n_shared_experts=1, num_experts_per_tok=2, moe_intermediate_size=EXPERT_FFN,
              n_group=1, topk_group=1)
DEEPSEEK = dict(DENSE, **ROUTED, num_hidden_layers=2, first_k_dense_replace=1)
LATENT = dict(DEEPSEEK, num_key_value_heads=4, kv_lora_rank=5, qk_nope_head_dim=4, qk_rope_head_dim=2, v_head_dim=3,
              head_dim=2)
DELTA = dict(num_hidden_layers=2, layer_types=["linear_attention", "full_attention"], full_attention_interval=2,
             linear_num_key_heads=2, linear_num_value_heads=6, linear_key_head_dim=4, linear_value_head_dim=3)
MAMBA2 = dict(mamba_n_heads=6, mamba_d_head=8, mamba_n_groups=2, mamba_d_state=3, mamba_expand=2)
GRANITE_HYBRID = dict(LOCAL_MOE, **MAMBA2, num_hidden_layers=2, layer_types=["mamba", "attention"],
                      shared_intermediate_size=5)
NEMOTRON_H = dict(DENSE, num_hidden_layers=3, mamba_num_heads=8, mamba_head_dim=8, n_groups=2, ssm_state_size=3,
                  conv_kernel=4, layer_norm_epsilon=1e-5)
GEMMA_LAYERS = dict(DENSE, num_hidden_layers=2, layer_types=["sliding_attention", "full_attention"],
                    num_kv_shared_layers=0, hidden_size_per_layer_input=3, vocab_size_per_layer_input=20)
FALCON = dict(HEADS, ffn_hidden_size=10)
MROPE = dict(rope_type="default", rope_theta=1e4, mrope_section=[1, 1, 1])
TOWER = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
QWEN_TOWER = dict(hidden_size=8, intermediate_size=8, depth=1, num_heads=2, out_hidden_size=HIDDEN)
UNDER_LANGUAGE_MODEL = rename((r"^model\.", "model.language_model."))
EMBEDDINGS = rename((r"\.embedding\.", ".embeddings."))
NO_QKV = drop(r"\.[qkv]_proj\.")

CASES = {
    "llama": Case("LlamaForCausalLM", dict(BIASED, mlp_bias=True)),
    "llama-fused-qkv": Case("LlamaForCausalLM", BIASED, options={"fuse_qkv": True}),
    "llama-mistral": Case("MistralForCausalLM", dict(DENSE, head_dim=8)),
    # More than ten experts, because 10 sorts before 2 as text.
    "llama-mixtral": Case("MixtralForCausalLM", dict(LOCAL_MOE, num_local_experts=11, intermediate_size=2)),
    "smollm3": Case("SmolLM3ForCausalLM", BIASED),
    "granite": Case("GraniteForCausalLM", BIASED),
    "minicpm": written("MiniCPMForCausalLM", "minicpm", dict(DENSE, scale_emb=12, scale_depth=1.4, dim_model_base=8)),
    "olmo": Case("OlmoForCausalLM", DENSE),
    "deepseek": written("DeepseekForCausalLM", "deepseek", DEEPSEEK, drop("e_score"), model="Glm4MoeForCausalLM"),
    "mistral3": multimodal("Mistral3ForConditionalGeneration", dict(DENSE, model_type="ministral3"),
                           dict(TOWER, model_type="pixtral")),
    "qwen2": Case("Qwen2ForCausalLM", DENSE),
    "qwen3": Case("Qwen3ForCausalLM", BIASED),
    "olmo2": Case("Olmo2ForCausalLM", DENSE),
    "command-r": Case("CohereForCausalLM", dict(DENSE, use_qk_norm=True, model_max_length=32)),
    "seed_oss": Case("SeedOssForCausalLM", BIASED),
    "qwen2moe": Case("Qwen2MoeForCausalLM", SHARED_MOE),
    "qwen3moe": Case("Qwen3MoeForCausalLM", QWEN_MOE),
    "qwen3moe-fused-source": Case("Qwen3MoeForCausalLM", QWEN_MOE, fuse_experts("model")),
    "olmoe": Case("OlmoeForCausalLM", dict(QWEN_MOE, intermediate_size=EXPERT_FFN)),
    "glm4moe": Case("Glm4MoeForCausalLM", dict(DEEPSEEK, attention_bias=True, use_qk_norm=True)),
    "minimax-m2": Case("MiniMaxM2ForCausalLM", dict(LOCAL_MOE, rotary_dim=4)),
    "qwen3vlmoe": multimodal("Qwen3VLMoeForConditionalGeneration", dict(QWEN_MOE, rope_parameters=MROPE),
                             dict(QWEN_TOWER, deepstack_visual_indexes=[]),
                             *fuse_experts("model.language_model", transposed=True)),
    "llama4": Case("Llama4ForCausalLM", dict(LOCAL_MOE, intermediate_size_mlp=10, num_hidden_layers=2,
                                             interleave_moe_layer_step=2), (rename(("^", "language_model.")),)),
    "gpt-oss": Case("GptOssForCausalLM", LOCAL_MOE),
    "gpt-oss-mxfp4": Case("GptOssForCausalLM", dict(LOCAL_MOE, hidden_size=32, intermediate_size=64,
                                                    quantization_config={"quant_method": "mxfp4"}), (pack_mxfp4,)),
    "gemma": Case("GemmaForCausalLM", DENSE),
    "gemma2": Case("Gemma2ForCausalLM", dict(DENSE, tie_word_embeddings=False)),
    "gemma3": multimodal("Gemma3ForConditionalGeneration", DENSE, TOWER, tokens=17),
    "nemotron": Case("NemotronForCausalLM", DENSE),
    "gemma3n": Case("Gemma3nForCausalLM", dict(GEMMA_LAYERS, vocab_size_per_layer_input=17, laurel_rank=2,
                                               activation_sparsity_pattern=[0.95, 0.0]), (UNDER_LANGUAGE_MODEL,)),
    "gemma4": Case("Gemma4ForCausalLM", dict(GEMMA_LAYERS, global_head_dim=8, enable_moe_block=True, top_k_experts=2,
                                             num_experts=EXPERTS, moe_intermediate_size=EXPERT_FFN),
                   (UNDER_LANGUAGE_MODEL,), tokens=20),
    "phi3": Case("Phi3ForCausalLM", dict(DENSE, original_max_position_embeddings=32)),
    "glm4": Case("Glm4ForCausalLM", dict(BIASED, head_dim=8)),
    "glm4-multimodal": multimodal("Glm4vForConditionalGeneration", dict(
        DENSE, hidden_size=48, head_dim=12, rope_parameters=dict(MROPE, partial_rotary_factor=0.5)), QWEN_TOWER),
    "deepseek2": Case("DeepseekV3ForCausalLM", dict(LATENT, q_lora_rank=7)),
    "deepseek2-lite": Case("DeepseekV2ForCausalLM", dict(LATENT, q_lora_rank=None)),
    "qwen3next": Case("Qwen3NextForCausalLM", SHARED_MOE | DELTA, (add_prediction_layer,)),
    "qwen35": multimodal("Qwen3_5ForConditionalGeneration", DENSE | DELTA, QWEN_TOWER, add_prediction_layer),
    "qwen35moe": multimodal("Qwen3_5MoeForConditionalGeneration", SHARED_MOE | DELTA, QWEN_TOWER, add_prediction_layer,
                            *fuse_experts("model.language_model", layers=2)),
    "qwen35moe-fused-gguf": Case("Qwen3_5MoeForCausalLM", SHARED_MOE | DELTA, (add_prediction_layer,),
                                 options={"fuse_gate_up_exps": True}),
    "mamba": Case("MambaForCausalLM", dict(BASE, state_size=3, time_step_rank=2)),
    "mamba2": Case("Mamba2ForCausalLM", dict(BASE, num_heads=6, head_dim=8, n_groups=2, state_size=3)),
    "granitehybrid": Case("GraniteMoeHybridForCausalLM", GRANITE_HYBRID),
    "granitehybrid-dense": Case("GraniteMoeHybridForCausalLM",
                                dict(GRANITE_HYBRID, num_local_experts=0, num_experts_per_tok=0)),
    "nemotron_h": written("NemotronHForCausalLM", "nemotron_h", dict(NEMOTRON_H, hybrid_override_pattern="M*-"),
                          EMBEDDINGS, model="NemotronHForCausalLM"),
    "nemotron_h_moe": written("NemotronHForCausalLM", "nemotron_h", dict(
        NEMOTRON_H, **ROUTED, hybrid_override_pattern="M*E", moe_shared_expert_intermediate_size=5,
        norm_topk_prob=True, routed_scaling_factor=2.5), EMBEDDINGS, model="NemotronHForCausalLM"),
    "granitemoe": Case("GraniteMoeForCausalLM", LOCAL_MOE),
    "gpt2": Case("GPT2LMHeadModel", dict(TOKENS, n_embd=HIDDEN, n_layer=1, n_head=4, n_positions=8, n_ctx=8),
                 (rename((r"^transformer\.", "")),)),
    "falcon": Case("FalconForCausalLM", dict(FALCON, new_decoder_architecture=True, num_kv_heads=2)),
    "falcon-multi-query": Case("FalconForCausalLM", dict(FALCON, multi_query=True, num_kv_heads=1)),
    "gptneox": written("GPTNeoXForCausalLM", "gpt_neox", dict(HEADS, intermediate_size=10, rotary_pct=1.0,
                                                              layer_norm_eps=1e-5), model="GPTNeoXForCausalLM"),
    "bloom": Case("BloomForCausalLM", dict(TOKENS, hidden_size=12, n_layer=1, n_head=2),
                  (rename((r"^transformer\.", "")),)),
    "internlm2": written("InternLM2ForCausalLM", "internlm2", DENSE, NO_QKV, rename(
        ("embed_tokens", "tok_embeddings"), ("lm_head", "output"), ("self_attn.o_proj", "attention.wo"),
        ("mlp.gate_proj", "feed_forward.w1"), ("mlp.down_proj", "feed_forward.w2"), ("mlp.up_proj", "feed_forward.w3"),
        ("input_layernorm", "attention_norm"), ("post_attention_layernorm", "ffn_norm")),
        add({"model.layers.0.attention.wqkv.weight": (8 * HEAD, HIDDEN)})),
    "baichuan": written("BaichuanForCausalLM", "baichuan", dict(HEADS, intermediate_size=10, rms_norm_eps=1e-6),
                        NO_QKV, add({"model.layers.0.self_attn.W_pack.weight": (3 * HIDDEN, HIDDEN)})),
}
