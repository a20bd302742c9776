#!/usr/bin/env python3
"""Writes the tiny random models that the fixtures are quantized from."""
import torch
from safetensors.torch import save_file
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM

from checkpoints import FIXTURES, save_model
from fixture_case import VOCABULARY


@torch.no_grad()
def roughen(model: torch.nn.Module) -> torch.nn.Module:
    """Makes rows, norms and biases differ, so that a mixed-up index changes the result."""
    for parameter in model.parameters():
        if parameter.ndim == 2:
            parameter *= (0.3 * torch.randn(len(parameter), 1)).exp()
        else:
            parameter += 0.05 * torch.randn_like(parameter)
    return model


def llama(hidden: int, ffn: int) -> torch.nn.Module:
    # 32 outputs for k_proj and v_proj are the fewest that pack.
    return roughen(LlamaForCausalLM(LlamaConfig(
        vocab_size=VOCABULARY, hidden_size=hidden, intermediate_size=ffn, num_hidden_layers=1,
        num_attention_heads=hidden // 16, num_key_value_heads=2, max_position_embeddings=32,
        tie_word_embeddings=False))).bfloat16()


@torch.no_grad()
def skewed_llama() -> torch.nn.Module:
    """Every seventh row of each projection is positive, which gives it a zero point of 0."""
    model = llama(32, 64)
    for name, parameter in model.named_parameters():
        if "proj" in name:
            parameter[3::7].abs_()
    return model


def save_gpt2() -> None:
    model = roughen(GPT2LMHeadModel(GPT2Config(
        vocab_size=VOCABULARY, n_embd=64, n_inner=96, n_layer=1, n_head=4, n_positions=32,
        bos_token_id=0, eos_token_id=0))).bfloat16()
    save_model(model, FIXTURES / "gpt2")
    # As published: no `transformer.` prefix, no head, and the causal mask stored as a tensor.
    tensors = model.transformer.state_dict() | {"h.0.attn.bias": torch.ones(1, 1, 32, 32).tril().bfloat16()}
    save_file(tensors, FIXTURES / "gpt2" / "model.safetensors", {"format": "pt"})


def main() -> None:
    torch.manual_seed(0)
    save_model(llama(64, 96), FIXTURES / "llama")
    save_model(skewed_llama(), FIXTURES / "llama-skewed")
    save_gpt2()


if __name__ == "__main__":
    main()
