#!/usr/bin/env python3
"""Trains the demo's byte-level Llama on Python's help text, and quantizes it twice with auto-round."""
import argparse
from pathlib import Path
from pydoc_data.topics import topics

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.convert_slow_tokenizer import bytes_to_unicode

from checkpoints import REPOSITORY, save_model
from run_auto_round import quantize

LENGTH = 128
STEPS = 1200
TUNING = {"scheme": "W4A16", "group_size": 64, "iters": 100}
# q/k/v and gate/up of a block stay equal, because vLLM fuses them.
MIXED = {
    "model.layers.0.self_attn.o_proj": {"bits": 16},
    **{f"model.layers.2.self_attn.{name}_proj": {"bits": 3} for name in "qkv"},
    **{f"model.layers.4.mlp.{name}_proj": {"bits": 2, "group_size": 32} for name in ("gate", "up")},
    ".*down_proj": {"bits": 8},
}


def passages(text: torch.Tensor, count: int) -> torch.Tensor:
    return text.unfold(0, LENGTH, 1)[torch.randint(len(text) - LENGTH, (count,))]


def train(text: torch.Tensor) -> LlamaForCausalLM:
    model = LlamaForCausalLM(LlamaConfig(
        vocab_size=256, hidden_size=128, intermediate_size=384, num_hidden_layers=6, num_attention_heads=4,
        num_key_value_heads=2, max_position_embeddings=LENGTH, tie_word_embeddings=False))
    # A high rate takes the weights far from their Gaussian start, so rows and columns come to differ.
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.95), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, STEPS, pct_start=0.1, cycle_momentum=False)
    for step in range(1, STEPS + 1):
        batch = passages(text, 12)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(batch, labels=batch, use_cache=False).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return model.bfloat16()


def write_tokenizers(demo: Path) -> None:
    """Gives each model of the demo the tokenizer that it was trained with: a token's id is the value of its byte."""
    tokenizer = Tokenizer(models.BPE({letter: byte for byte, letter in bytes_to_unicode().items()}, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    for config in demo.glob("*/config.json"):
        tokenizer.save(str(config.with_name("tokenizer.json")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=REPOSITORY / "resources" / "demo")
    parser.add_argument("--no-training", action="store_true", help="quantize the original that is already there")
    parser.add_argument("--tokenizer-only", action="store_true", help="write tokenizer.json and leave the weights")
    args = parser.parse_args()
    if args.tokenizer_only:
        write_tokenizers(args.out)
        return
    text = torch.tensor(list("\n".join(topics.values()).encode()))
    original = args.out / "original"
    torch.manual_seed(0)
    calibration = passages(text, 64)
    if not args.no_training:
        save_model(train(text), original)
    quantize(original, args.out / "w4", calibration, **TUNING)
    quantize(original, args.out / "mixed", calibration, layer_config=MIXED, **TUNING)
    write_tokenizers(args.out)


if __name__ == "__main__":
    main()
