#!/usr/bin/env python3
"""Writes the tiny random mixture of experts and Qwen3.5 that the MLX and FP8 fixtures are quantized from."""
import torch
from transformers import Qwen3_5Config, Qwen3_5ForConditionalGeneration, Qwen3MoeConfig, Qwen3MoeForCausalLM

from checkpoints import FIXTURES, save_model
from make_originals import roughen


def moe() -> torch.nn.Module:
    return Qwen3MoeForCausalLM(Qwen3MoeConfig(
        vocab_size=8, hidden_size=64, intermediate_size=32, moe_intermediate_size=32, num_experts=2,
        num_experts_per_tok=1, num_hidden_layers=1, num_attention_heads=1, num_key_value_heads=1, head_dim=8))


def qwen35() -> torch.nn.Module:
    text = dict(vocab_size=8, hidden_size=32, intermediate_size=8, num_hidden_layers=2, full_attention_interval=2,
                layer_types=["linear_attention", "full_attention"], num_attention_heads=1, num_key_value_heads=1,
                head_dim=8, linear_num_key_heads=1, linear_num_value_heads=2, linear_key_head_dim=8,
                linear_value_head_dim=8)
    vision = dict(depth=1, hidden_size=4, intermediate_size=4, num_heads=1, out_hidden_size=32, patch_size=1,
                  num_position_embeddings=4)
    config = Qwen3_5Config(text_config=text, vision_config=vision)
    # transformers drops this key, which the published models have and mlx-lm reads.
    config.text_config.full_attention_interval = 2
    return Qwen3_5ForConditionalGeneration(config)


def main() -> None:
    torch.manual_seed(0)
    save_model(roughen(moe()).bfloat16(), FIXTURES / "qwen3-moe")
    save_model(roughen(qwen35()).bfloat16(), FIXTURES / "qwen35")


if __name__ == "__main__":
    main()
