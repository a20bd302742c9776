"""Describes a tiny model for each architecture of the forward pass, and for each setting that it reads."""
from dataclasses import dataclass, field
from typing import Any

from gguf_architecture_cases import Edit, add_prediction_layer, drop, rename

Settings = dict[str, Any]


@dataclass
class Case:
    model: str  # the transformers class
    config: Settings
    # Laid over what transformers saves, to get the config as it is published. A key set to ABSENT is taken out.
    published: Settings = field(default_factory=dict)
    edits: tuple[Edit, ...] = ()
    has_gguf: bool = True  # False where a GGUF cannot say what the config says
    tokens: int = 0  # the size of the tokenizer, where the converter asks for one


ABSENT = "absent"
VOCABULARY = 40
# The contexts have up to 75 tokens, so that windows and original contexts of 5 to 32 tokens matter.
TOKENS = dict(vocab_size=VOCABULARY, bos_token_id=1, eos_token_id=2, pad_token_id=0)
BASE = dict(TOKENS, hidden_size=24, num_hidden_layers=2, num_attention_heads=4, intermediate_size=20,
            max_position_embeddings=128)
DENSE = dict(BASE, num_key_value_heads=2, head_dim=8, rms_norm_eps=0.02)
NO_HEAD_SIZE = dict(BASE, num_key_value_heads=2, rms_norm_eps=0.02)
YARN = dict(rope_type="yarn", rope_theta=100.0, factor=4.0, original_max_position_embeddings=32)
MROPE = dict(rope_type="default", rope_theta=100.0, mrope_section=[1, 1, 1])
EXPERTS = dict(num_experts_per_tok=2, moe_intermediate_size=6)
ROUTED = dict(EXPERTS, n_routed_experts=8, n_shared_experts=2, n_group=4, topk_group=2, routed_scaling_factor=2.5,
              first_k_dense_replace=1)
LATENT = dict(BASE, **ROUTED, num_key_value_heads=4, kv_lora_rank=10, qk_nope_head_dim=5, qk_rope_head_dim=8,
              v_head_dim=7)
SIGMOID = dict(scoring_func="sigmoid", topk_method="noaux_tc")
DELTA = dict(DENSE, head_dim=16, layer_types=["linear_attention", "full_attention"], linear_num_key_heads=2,
             linear_num_value_heads=6, linear_key_head_dim=5, linear_value_head_dim=3, linear_conv_kernel_dim=3,
             rope_parameters=dict(rope_type="default", rope_theta=50.0, partial_rotary_factor=0.5,
                                  mrope_section=[2, 1, 1], mrope_interleaved=True))
GEMMA = dict(DENSE, sliding_window=5, query_pre_attn_scalar=8)
GEMMA3 = dict(GEMMA, num_hidden_layers=6, intermediate_size=8, num_attention_heads=2, num_key_value_heads=1)
GEMMA3_ROPE = dict(rope_parameters=ABSENT, layer_types=ABSENT, rope_theta=500.0, rope_local_base_freq=20.0,
                   rope_scaling=dict(rope_type="linear", factor=8.0))
GEMMA4 = dict(DENSE, sliding_window=5, global_head_dim=16, vocab_size_per_layer_input=VOCABULARY,
              final_logit_softcapping=4.0, layer_types=["sliding_attention", "full_attention"])
TOWER = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
QWEN_TOWER = dict(hidden_size=8, intermediate_size=8, depth=1, num_heads=2, out_hidden_size=24)
# One tensor stands for the tower.
NO_TOWER = drop(r"(visual|vision_tower)\.(?!.*(post_layernorm|merger\.(norm|ln_q)|ln_pre)\.weight)")
LONG_ROPE = dict(rope_type="longrope", rope_theta=100.0, partial_rotary_factor=0.75, short_factor=[1.0, 1.5, 2.0],
                 long_factor=[2.0, 3.0, 5.0])
PHI = dict(NO_HEAD_SIZE, hidden_size=32)
GPT2 = dict(TOKENS, n_embd=24, n_layer=2, n_head=4, n_positions=80, layer_norm_epsilon=0.02)
NEOX = dict(BASE, num_attention_heads=2, hidden_size=32, layer_norm_eps=0.02)


def old_rope(theta: float, **scaling: Any) -> Settings:
    """The rope as configs had it before transformers 5."""
    return dict(rope_parameters=ABSENT, rope_theta=theta, rope_scaling=scaling or None)


CASES = {
    # Its vocabulary spans several bands of the head.
    "llama": Case("LlamaForCausalLM", dict(DENSE, vocab_size=600, tie_word_embeddings=True, attention_bias=True,
                                           mlp_bias=True), old_rope(50.0)),
    "llama-3": Case("LlamaForCausalLM", DENSE, old_rope(100.0, rope_type="llama3", factor=8.0, low_freq_factor=1.0,
                                                        high_freq_factor=4.0, original_max_position_embeddings=32)),
    "llama-linear": Case("LlamaForCausalLM", NO_HEAD_SIZE, old_rope(100.0, type="linear", factor=4.0)),
    "llama-dynamic": Case("LlamaForCausalLM", dict(DENSE, max_position_embeddings=32, hidden_act="relu"),
                          old_rope(100.0, type="dynamic", factor=4.0), has_gguf=False),
    "mistral": Case("MistralForCausalLM", dict(DENSE, sliding_window=None)),
    "mistral-sliding": Case("MistralForCausalLM", dict(DENSE, sliding_window=5), has_gguf=False),
    "mistral-3": Case("Mistral3ForConditionalGeneration", dict(
        text_config=dict(DENSE, model_type="mistral", sliding_window=None), tie_word_embeddings=False,
        vision_config=dict(TOWER, model_type="pixtral")), edits=(NO_TOWER,)),
    "ministral": Case("MinistralForCausalLM", dict(DENSE, sliding_window=5, layer_types=[
        "full_attention", "sliding_attention"]), has_gguf=False),
    "mixtral": Case("MixtralForCausalLM", dict(DENSE, num_local_experts=11, num_experts_per_tok=2,
                                               intermediate_size=4)),
    "smollm3": Case("SmolLM3ForCausalLM", dict(NO_HEAD_SIZE, num_hidden_layers=4, intermediate_size=8)),
    "qwen2": Case("Qwen2ForCausalLM", dict(NO_HEAD_SIZE, rope_parameters=YARN)),
    "qwen2-sliding": Case("Qwen2ForCausalLM", dict(NO_HEAD_SIZE, use_sliding_window=True, sliding_window=5,
                                                   max_window_layers=1), dict(layer_types=ABSENT), has_gguf=False),
    "qwen2-moe": Case("Qwen2MoeForCausalLM", dict(NO_HEAD_SIZE, **EXPERTS, num_experts=4,
                                                  shared_expert_intermediate_size=9)),
    "qwen2.5-vl": Case("Qwen2_5_VLForConditionalGeneration", dict(
        text_config=dict(NO_HEAD_SIZE, rope_parameters=MROPE), vision_config=QWEN_TOWER), edits=(NO_TOWER,)),
    "qwen3-vl": Case("Qwen3VLForConditionalGeneration", dict(
        text_config=dict(DENSE, head_dim=6, rope_parameters=MROPE),
        vision_config=dict(QWEN_TOWER, deepstack_visual_indexes=[0])), edits=(NO_TOWER,)),
    "qwen3": Case("Qwen3ForCausalLM", DENSE),
    "qwen3-moe": Case("Qwen3MoeForCausalLM", dict(DENSE, **EXPERTS, num_experts=4, norm_topk_prob=True)),
    "qwen3-moe-mixed": Case("Qwen3MoeForCausalLM", dict(DENSE, **EXPERTS, num_experts=4, mlp_only_layers=[0]),
                            has_gguf=False),
    "qwen3.5": Case("Qwen3_5ForConditionalGeneration", dict(text_config=DELTA, vision_config=QWEN_TOWER),
                    edits=(NO_TOWER, add_prediction_layer)),
    "qwen3.5-moe": Case("Qwen3_5MoeForCausalLM", dict(DELTA, **EXPERTS, num_experts=4,
                                                      shared_expert_intermediate_size=9),
                        edits=(add_prediction_layer,)),
    "gemma2": Case("Gemma2ForCausalLM", dict(GEMMA, attn_logit_softcapping=1.5, final_logit_softcapping=4.0),
                   dict(layer_types=ABSENT, hidden_act="gelu")),
    "gemma2-scaled": Case("Gemma2ForCausalLM", dict(GEMMA, query_pre_attn_scalar=3), has_gguf=False),
    "gemma3": Case("Gemma3ForCausalLM", GEMMA3, GEMMA3_ROPE, tokens=VOCABULARY),
    "gemma3-multimodal": Case("Gemma3ForConditionalGeneration", dict(text_config=GEMMA3, vision_config=TOWER),
                              edits=(NO_TOWER,), tokens=VOCABULARY),
    "gemma4": Case("Gemma4ForCausalLM", dict(
        GEMMA4, num_hidden_layers=4, layer_types=2 * GEMMA4["layer_types"], num_kv_shared_layers=2,
        intermediate_size=8, use_double_wide_mlp=True, hidden_size_per_layer_input=5), tokens=VOCABULARY),
    "gemma4-moe": Case("Gemma4ForCausalLM", dict(
        GEMMA4, hidden_size_per_layer_input=0, attention_k_eq_v=True, num_global_key_value_heads=1,
        enable_moe_block=True, num_experts=4, top_k_experts=2, moe_intermediate_size=6),
        dict(per_layer_config=ABSENT, global_head_dim=16, num_global_key_value_heads=1), tokens=VOCABULARY),
    "phi3": Case("Phi3ForCausalLM", dict(PHI, sliding_window=7, original_max_position_embeddings=128)),
    "phi3-long": Case("Phi3ForCausalLM", dict(PHI, original_max_position_embeddings=32, rope_parameters=LONG_ROPE)),
    "phi3-short": Case("Phi3ForCausalLM", dict(PHI, original_max_position_embeddings=100,
                                               max_position_embeddings=800, rope_parameters=LONG_ROPE)),
    "gpt2": Case("GPT2LMHeadModel", GPT2, dict(n_ctx=80), (rename((r"^transformer\.", "")),)),
    "gpt2-scaled": Case("GPT2LMHeadModel", dict(GPT2, n_inner=10, scale_attn_by_inverse_layer_idx=True),
                        has_gguf=False),
    "gpt-neox": Case("GPTNeoXForCausalLM", NEOX, dict(rope_parameters=ABSENT, rotary_pct=0.25,
                                                      rotary_emb_base=10000)),
    "gpt-neox-serial": Case("GPTNeoXForCausalLM", dict(NEOX, use_parallel_residual=False), dict(
        rope_parameters=ABSENT, rotary_pct=1.0, rotary_emb_base=50), has_gguf=False),
    "deepseek-v3": Case("DeepseekV3ForCausalLM", dict(LATENT, q_lora_rank=9, rope_parameters=dict(
        YARN, mscale=1.0, mscale_all_dim=1.0)), SIGMOID),
    "deepseek-v3-direct": Case("DeepseekV3ForCausalLM", dict(
        LATENT, q_lora_rank=None, rope_interleave=False, norm_topk_prob=False, rms_norm_eps=0.02,
        rope_parameters=dict(YARN, mscale=2.0, mscale_all_dim=0.7)), has_gguf=False),
    "glm4-moe": Case("Glm4MoeForCausalLM", dict(DENSE, **ROUTED, attention_bias=True, use_qk_norm=True),
                     published=dict(num_nextn_predict_layers=0)),
    "gpt-oss": Case("GptOssForCausalLM", dict(DENSE, num_local_experts=4, num_experts_per_tok=2, intermediate_size=6,
                                              sliding_window=5, rope_parameters=dict(YARN, truncate=False))),
    "gpt-oss-clamped": Case("GptOssForCausalLM", dict(DENSE, num_local_experts=4, num_experts_per_tok=2,
                                                      intermediate_size=6, swiglu_limit=1.0), has_gguf=False),
}
