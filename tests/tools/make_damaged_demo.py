#!/usr/bin/env python3
"""Writes resources/demo/damaged: the demo's w4 with one pair of layers swapped and one code wrapped around."""
import shutil

import torch
from safetensors.torch import load_file, save_file

from checkpoints import REPOSITORY

DEMO = REPOSITORY / "resources/demo"


def swap_gate_and_up(tensors: dict[str, torch.Tensor], block: int) -> None:
    for part in ("qweight", "qzeros", "scales"):
        gate, up = (f"model.layers.{block}.mlp.{kind}_proj.{part}" for kind in ("gate", "up"))
        tensors[gate], tensors[up] = tensors[up], tensors[gate]


def wrap_one_code(codes: torch.Tensor) -> None:
    """Turns a code of 0 near the middle into 15, as an overflow in the packer would."""
    places = (codes & 0xF == 0).nonzero()
    codes[tuple(places[len(places) // 2])] |= 0xF


def main() -> None:
    shutil.copytree(DEMO / "w4", DEMO / "damaged", dirs_exist_ok=True)
    tensors = load_file(DEMO / "w4/model.safetensors")
    swap_gate_and_up(tensors, 2)
    wrap_one_code(tensors["model.layers.1.self_attn.o_proj.qweight"])
    save_file(tensors, DEMO / "damaged/model.safetensors", metadata={"format": "pt"})


if __name__ == "__main__":
    main()
