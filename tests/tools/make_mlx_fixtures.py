#!/usr/bin/env python3
"""Writes the mlx-* cases with mlx-lm."""
import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
import torch
from mlx_lm.utils import load_model, quantize_model, save_config, save_model

from checkpoints import FIXTURES, Tensors, keep_weights
from decoded_case import write_decoded_case
from pruning import keep_layers

# By the last part of a layer's name: True for the model's defaults, or the layer's own settings.
Layers = dict[str, bool | dict[str, Any]]


def affine(bits: int, group_size: int) -> dict[str, int]:
    return {"bits": bits, "group_size": group_size}


# The reference, the defaults, and the layers to keep. None keeps the whole model, as mlx-lm chooses to quantize it.
CASES: dict[str, tuple[str, dict[str, Any], Layers | None]] = {
    "mlx-affine": ("llama", affine(4, 32), {"embed_tokens": True, "q_proj": affine(2, 32), "k_proj": affine(5, 64),
                                            "v_proj": affine(6, 32), "o_proj": affine(8, 64),
                                            "down_proj": affine(3, 32)}),
    "mlx-float": ("llama", {"bits": 4, "group_size": 32, "mode": "mxfp4"},
                  {"q_proj": True, "k_proj": {"bits": 4, "group_size": 16, "mode": "nvfp4"},
                   "v_proj": {"bits": 8, "group_size": 32, "mode": "mxfp8"}}),
    "mlx-moe": ("qwen3-moe", affine(4, 32), None),
    "mlx-moe-nvfp4": ("qwen3-moe", {"bits": 4, "group_size": 16, "mode": "nvfp4", "global_scale": True},
                      {"up_proj": True}),
    "mlx-qwen35": ("qwen35", affine(4, 32), None),
}


def quantize(original: Path, out: Path, defaults: dict[str, Any], layers: Layers | None) -> None:
    """The steps of mlx_lm.convert, less the tokenizer."""
    saved = json.loads((original / "config.json").read_text())
    # mlx-lm's Qwen3-MoE wants the keys of the published models, which transformers 5 renames.
    renamed = {}
    if saved["model_type"] == "qwen3_moe":
        renamed = {"num_experts": saved["num_local_experts"], "rope_theta": saved["rope_parameters"]["rope_theta"]}
    model, config = load_model(original, model_config=renamed)
    predicate = None if layers is None else lambda path, _: layers.get(path.rpartition(".")[2], False)
    model, config = quantize_model(model, config, **defaults, quant_predicate=predicate)
    save_model(out, model)
    save_config(config, out / "config.json")


def decode(folder: Path) -> Tensors:
    decoded = {}
    for name, layer in load_model(folder)[0].named_modules():
        if "scales" in layer:
            scales, biases = layer.scales, layer.get("biases")
            if layer.mode == "affine":
                scales, biases = scales.astype(mx.float32), biases.astype(mx.float32)
            settings = {"group_size": layer.group_size, "bits": layer.bits, "mode": layer.mode, "dtype": mx.float32}
            if layer.get("global_scale") is None:
                weight = mx.dequantize(layer.weight, scales, biases, **settings)
            else:
                weight = mx.stack([mx.dequantize(layer.weight[expert], scales[expert], global_scale=scale, **settings)
                                   for expert, scale in enumerate(layer.global_scale)])
            decoded[f"{name}.weight"] = torch.from_numpy(np.array(weight))
    return decoded


def main() -> None:
    for name, (reference, defaults, layers) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            saved, model = Path(scratch), FIXTURES / name / "model"
            quantize(FIXTURES / reference, saved, defaults, layers)
            decoded = decode(saved)
            if layers is None:
                keep_weights(saved, model)
            else:
                keep_layers(saved, model, layers)
        made_with = f"mlx-lm {version('mlx-lm')}, mlx {version('mlx')}: {defaults}, layers {layers or 'all'}"
        # Affine products and sums may or may not be fused, and a global scale may be applied first or last.
        write_decoded_case(name, reference, made_with, decoded, 0.0 if name == "mlx-float" else 1e-6)


if __name__ == "__main__":
    main()
