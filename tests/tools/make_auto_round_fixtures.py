#!/usr/bin/env python3
"""Quantizes the fixtures' originals with auto-round."""
from checkpoints import FIXTURES
from fixture_case import calibration, write_case
from run_auto_round import quantize

# All four widths, with fused groups kept equal. down_proj has 96 inputs, so its second group is short.
EVERY_WIDTH = {
    "model.layers.0.self_attn.o_proj": {"bits": 8, "group_size": -1},
    "(gate|up)_proj": {"bits": 2},
    "model.layers.0.mlp.down_proj": {"bits": 3, "group_size": 64},
}
DYNAMIC = {"o_proj": {"bits": 16}, "down_proj": {"bits": 8}}
DEFAULTS = {"export": "auto_round", "scheme": "W4A16", "group_size": 32, "iters": 4}
CASES = {
    "autoround-sym": ("llama", {"layer_config": EVERY_WIDTH}),
    "autoround-asym": ("llama", {"sym": False, "layer_config": EVERY_WIDTH}),
    "autoround-gptq": ("llama", {"export": "auto_gptq", "layer_config": DYNAMIC}),
    "autoround-gpt2": ("gpt2", {}),
    "autoround-wrapped-zeros": ("llama-skewed", {"export": "auto_gptq", "scheme": "W2A16", "sym": False}),
}


def main() -> None:
    for name, (reference, changes) in CASES.items():
        options = DEFAULTS | changes
        quantize(FIXTURES / reference, FIXTURES / name / "model", calibration(), **options)
        write_case(name, reference, "auto-round", options)


if __name__ == "__main__":
    main()
