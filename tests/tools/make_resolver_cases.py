#!/usr/bin/env python3
"""Draws random `extra_config` rules, and records how auto-round's loader resolves them."""
import argparse
import copy
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from auto_round.inference.convert_model import get_layer_config
from auto_round.utils import check_to_quantized
from transformers import LlamaConfig, LlamaForCausalLM

from checkpoints import FIXTURES
from compact_json import dumps

# Eleven blocks let `layers.1` reach `layers.10`. Most keep one layer, or the file would be large.
FULL_BLOCKS = (0, 1)
PATTERNS = [
    "self_attn", "mlp", "proj", "down_proj", "layers.1", "layers.1.", r"layers\.1\.", "model.layers.0", ".*", "",
    ".*down_proj.*", "(q|k|v)_proj", "(?:gate|up)_proj$", r"^model\.layers\.[0-3]\.", r"layers\.\d{2}\.", "^mlp",
    r"layers\.(?!0)\d+\.mlp", r"(?<!down)_proj", r"(?i)O_PROJ", r"(?P<kind>up|down)_proj\Z", r"\bk_proj",
    "head", "^lm_", ".*lm_head.*", "lm_head|o_proj",  # the head is outside the blocks
    ".*embed_tokens.*", "norm", "visual", "q_proj.weight",  # no linear layer
    "*down_proj", "(q_proj", "layers.[0", "mlp)",  # invalid
]
VALUES = [
    {}, {"bits": 2}, {"bits": 3}, {"bits": 8}, {"bits": 16}, {"bits": 16, "data_type": "fp"}, {"group_size": 32},
    {"bits": 16, "data_type": "float"}, {"sym": False}, {"bits": 8, "group_size": -1, "sym": True},
    {"bits": 4, "group_size": 64, "sym": False, "data_type": "int"},
]
BLOCKS = [
    {}, {"block_name_to_quantize": "model.layers"}, {"block_name_to_quantize": ["model.layers"]},
    {"block_name_to_quantize": "model.layers.1"}, {"block_name_to_quantize": "model.layers.0,model.layers.2"},
    {"block_name_to_quantize": ["model.layers.0.mlp", "model.layers.10"]}, {"to_quant_block_names": "model.layers.0"},
    {"to_quant_block_names": [["model.layers.0", "model.layers.3"]]},
    {"block_name_to_quantize": "model.layers.1.", "to_quant_block_names": "model.layers.0"},
]


def skeleton() -> torch.nn.Module:
    with torch.device("meta"):
        model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=11))
    for index, block in enumerate(model.model.layers):
        if index not in FULL_BLOCKS:
            del block.self_attn, block.mlp.gate_proj, block.mlp.up_proj
    return model


def draw(rng: random.Random, layers: list[str], index: int) -> dict[str, Any]:
    keys = rng.sample(layers, rng.randint(0, 3)) + rng.sample(PATTERNS, rng.randint(2, 6))
    keys += ["lm_head"] * (rng.random() < 0.15)
    rng.shuffle(keys)
    return {"quant_method": "auto-round", "bits": rng.choice([2, 4, 8]), "group_size": rng.choice([-1, 64, 128]),
            "sym": rng.random() < 0.7, **rng.choice([{}, {"data_type": "int"}]), **BLOCKS[index % len(BLOCKS)],
            "extra_config": {key: rng.choice(VALUES) for key in keys}}


def resolve(model: torch.nn.Module, layers: list[str], config: dict[str, Any]) -> dict[str, list[Any]]:
    # The loader writes into the config, and returns the patterns themselves among the layers.
    schemes = get_layer_config(model, SimpleNamespace(**copy.deepcopy(config)))
    return {name: [scheme.bits, scheme.group_size, scheme.sym, scheme.data_type]
            for name in layers if (scheme := schemes.get(name)) and check_to_quantized(scheme)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--out", type=Path, default=FIXTURES / "resolver-cases.json")
    args = parser.parse_args()
    model, rng = skeleton(), random.Random(0)
    layers = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    configs = [draw(rng, layers, index) for index in range(args.cases)]
    cases = [{"quantization_config": config, "expected": resolve(model, layers, config)} for config in configs]
    args.out.write_text(dumps({"linear_layers": layers, "cases": cases}) + "\n")


if __name__ == "__main__":
    main()
