#!/usr/bin/env python3
"""Writes the modelopt-* cases with NVIDIA Model Optimizer's own export."""
import copy
import tempfile
from importlib.metadata import version
from pathlib import Path

import modelopt.torch.quantization as mtq
import torch
from modelopt.torch.export import export_hf_checkpoint
from modelopt.torch.quantization.qtensor import FP8QTensor, MXFP4QTensor, MXFP8QTensor, NVFP4QTensor
from transformers import AutoModelForCausalLM

from checkpoints import FIXTURES, Tensors, load_tensors
from decoded_case import write_decoded_case
from fixture_case import calibration
from pruning import keep_layers

# In place of 128 x 128, which would give these layers one scale each.
BLOCK = {-2: 32, -1: 32}
CASES = {
    "modelopt-nvfp4": ("NVFP4_DEFAULT_CFG", ["k_proj", "down_proj"]),
    "modelopt-fp8": ("FP8_DEFAULT_CFG", ["k_proj"]),
    "modelopt-fp8-channel": ("FP8_PER_CHANNEL_PER_TOKEN_CFG", ["k_proj"]),
    "modelopt-fp8-block": ("FP8_2D_BLOCKWISE_WEIGHT_ONLY_CFG", ["down_proj"]),
    "modelopt-mxfp4": ("MXFP4_DEFAULT_CFG", ["k_proj"]),
    "modelopt-mxfp8": ("MXFP8_DEFAULT_CFG", ["k_proj"]),
}


def quantize(original: Path, out: Path, preset: str) -> None:
    model = AutoModelForCausalLM.from_pretrained(original, dtype="auto")
    settings = copy.deepcopy(getattr(mtq, preset))
    if "BLOCKWISE" in preset:
        next(rule for rule in settings["quant_cfg"] if "cfg" in rule)["cfg"]["block_sizes"] = BLOCK
    mtq.quantize(model, settings, lambda calibrated: calibrated(calibration()))
    export_hf_checkpoint(model, export_dir=out)


def dequantize(preset: str, tensors: Tensors, name: str) -> torch.Tensor:
    codes, scale = tensors[name], tensors[f"{name}_scale"]
    shape = torch.Size((len(codes), codes.shape[1] * (2 if "FP4" in preset else 1)))
    stored = (shape, torch.float32, codes)
    if preset.startswith("NVFP4"):
        return NVFP4QTensor(*stored).dequantize(scale=scale, double_scale=tensors[f"{name}_scale_2"],
                                                block_sizes={-1: 16})
    if preset.startswith("MX"):
        kind = MXFP4QTensor if "FP4" in preset else MXFP8QTensor
        return kind(*stored).dequantize(scale=scale, block_sizes={-1: 32})
    if "BLOCKWISE" in preset:
        return FP8QTensor(*stored).dequantize(scale=scale.squeeze(), block_sizes=BLOCK)
    return FP8QTensor(*stored).dequantize(scale=scale.reshape(-1, 1))


def main() -> None:
    for name, (preset, layers) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            quantize(FIXTURES / "llama", Path(scratch), preset)
            keep_layers(Path(scratch), FIXTURES / name / "model", layers)
        tensors = load_tensors(FIXTURES / name / "model")
        decoded = {key: dequantize(preset, tensors, key) for key in tensors if f"{key}_scale" in tensors}
        write_decoded_case(name, "llama", f"nvidia-modelopt {version('nvidia-modelopt')}: {preset}", decoded,
                           1e-6 if preset.startswith("NVFP4") else 0.0)


if __name__ == "__main__":
    main()
