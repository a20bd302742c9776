#!/usr/bin/env python3
"""Quantizes a tiny model with comfy-kitchen, in each of the three ways that ComfyUI's files describe their layers."""
import json
from dataclasses import dataclass, field
from importlib.metadata import version

import torch
from comfy_kitchen.tensor import QuantizedTensor
from safetensors.torch import save_file

from checkpoints import FIXTURES, Tensors
from decoded_case import write_decoded_case

REFERENCE = "dit"
PREFIX = "model.diffusion_model."
LAYOUTS = {
    "convrot_w4a4": "TensorCoreConvRotW4A4Layout", "int8_tensorwise": "TensorWiseINT8Layout",
    "asym_w4a8_int8": "AsymW4A8Int8Layout", "nvfp4": "TensorCoreNVFP4Layout", "mxfp8": "TensorCoreMXFP8Layout",
    "float8_e4m3fn": "TensorCoreFP8Layout", "float8_e5m2": "TensorCoreFP8Layout"}


@dataclass
class Layer:
    format: str
    description: dict[str, object] = field(default_factory=dict)  # what the file says besides the format
    options: dict[str, object] = field(default_factory=dict)  # what only the quantizer is told
    byte_scales: bool = False
    pre_quant_scale: bool = False
    input_scale: bool = False

    def described(self) -> dict[str, object]:
        return {"format": self.format, **self.description}


SHAPES = {
    "blocks.0.attn.wq": (6, 64), "blocks.0.attn.wk": (5, 128), "blocks.0.attn.wv": (3, 512),
    "blocks.0.attn.wo": (2, 1024), "blocks.0.attn.gate": (4, 192),
    "blocks.0.mlp.gate": (3, 256), "blocks.0.mlp.up": (7, 20), "blocks.0.mlp.down": (9, 37),
    "blocks.1.attn.wq": (5, 50), "blocks.1.attn.wk": (4, 256), "blocks.1.attn.wv": (5, 128),
    "blocks.1.attn.wo": (6, 64), "blocks.1.attn.gate": (4, 128),
    "blocks.1.mlp.up": (130, 70), "blocks.1.mlp.down": (130, 130), "first": (6, 4, 3, 3), "last.linear": (4, 16)}
PER_ROW = {"per_channel": True}
MARKED = {
    "blocks.0.attn.wq": Layer("convrot_w4a4", {"convrot_groupsize": 16}),
    "blocks.0.attn.wk": Layer("convrot_w4a4", {"convrot_groupsize": 64, "linear_dtype": "int8"}),
    "blocks.0.attn.wv": Layer("convrot_w4a4"),
    "blocks.0.attn.wo": Layer("convrot_w4a4", {"convrot_groupsize": 1024}),
    "blocks.0.attn.gate": Layer("convrot_w4a4", {"params": {"convrot_groupsize": 64}}),
    "blocks.0.mlp.gate": Layer("int8_tensorwise", {"convrot": True, "convrot_groupsize": 256}, PER_ROW),
    "blocks.0.mlp.up": Layer("int8_tensorwise", {"convrot": True, "convrot_groupsize": 4}, PER_ROW),
    "blocks.0.mlp.down": Layer("int8_tensorwise", {}, PER_ROW),
    "blocks.1.attn.wq": Layer("int8_tensorwise", input_scale=True),
    "blocks.1.attn.wk": Layer("asym_w4a8_int8"),
    "blocks.1.attn.wv": Layer("asym_w4a8_int8", {"group_size": 32, "convrot_groupsize": 64}, {"codebook": False}),
    # The top-level group size wins.
    "blocks.1.attn.wo": Layer("int8_tensorwise", {
        "convrot_groupsize": 16, "params": {"convrot": True, "convrot_groupsize": 64}}, PER_ROW),
    "blocks.1.attn.gate": Layer("convrot_w4a4", {"convrot_groupsize": 64}, pre_quant_scale=True)}
IN_HEADER = {
    "blocks.1.mlp.up": Layer("nvfp4", input_scale=True),
    "blocks.0.mlp.down": Layer("nvfp4", byte_scales=True),
    "blocks.1.mlp.down": Layer("mxfp8"),
    "blocks.1.attn.wq": Layer("mxfp8", byte_scales=True),
    "blocks.0.attn.wq": Layer("float8_e4m3fn", {"full_precision_matrix_mult": True}),
    "blocks.0.attn.wk": Layer("float8_e5m2", {}, {"dtype": torch.float8_e5m2})}
SCALED = {
    "first": Layer("float8_e4m3fn"),
    "blocks.0.attn.wq": Layer("float8_e4m3fn", input_scale=True),
    "blocks.0.mlp.down": Layer("float8_e4m3fn")}


def original() -> Tensors:
    tensors = {}
    for name, shape in SHAPES.items():
        # Uneven rows and runs of 16 columns give each block a scale of its own.
        runs = torch.empty(shape[0], shape[-1] // 16 + 1).log_normal_(-3, 0.8).repeat_interleave(16, 1)[:, :shape[-1]]
        weight = torch.randn(shape)
        tensors[f"{name}.weight"] = (weight * runs if weight.ndim == 2 else 0.1 * weight).bfloat16()
    return tensors | {"first.bias": 0.1 * torch.randn(6), "blocks.0.prenorm.scale": 1 + 0.1 * torch.randn(64)}


def quantize(name: str, weight: torch.Tensor, layer: Layer) -> tuple[Tensors, torch.Tensor]:
    """The layer's stored tensors, and the weight that they stand for."""
    columns = torch.empty(weight.shape[-1]).log_normal_(0, 0.4).bfloat16() if layer.pre_quant_scale else torch.ones(())
    options = {**layer.description.get("params", {}), **layer.description, **layer.options}
    # comfy-kitchen dequantizes to the type that it was given.
    quantized = QuantizedTensor.from_float(weight.float() / columns, LAYOUTS[layer.format], **options)
    stored = quantized.state_dict(f"{name}.weight")
    if layer.byte_scales:
        stored[f"{name}.weight_scale"] = stored[f"{name}.weight_scale"].view(torch.uint8)
    if layer.pre_quant_scale:
        stored[f"{name}.pre_quant_scale"] = columns
    if layer.input_scale:
        stored[f"{name}.input_scale"] = torch.tensor(0.37)
    return stored, quantized.dequantize() * columns


def quantize_model(reference: Tensors, layers: dict[str, Layer], prefix: str) -> tuple[Tensors, Tensors]:
    stored, decoded = {prefix + name: tensor.bfloat16() for name, tensor in reference.items()}, {}
    for name, layer in layers.items():
        tensors, decoded[f"{prefix}{name}.weight"] = quantize(prefix + name, reference[f"{name}.weight"], layer)
        stored |= tensors
    return stored, decoded


def save(folder: str, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    (FIXTURES / folder).mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, FIXTURES / folder / "model.safetensors",
              metadata)


def write(name: str, stored: Tensors, decoded: Tensors, tolerance: float,
          metadata: dict[str, str] | None = None) -> None:
    save(f"{name}/model", stored, metadata)
    made_with = (f"comfy-kitchen {version('comfy-kitchen')}: quantize, state_dict and dequantize in float32; "
                 "the layer descriptions are this script's")
    write_decoded_case(name, REFERENCE, made_with, decoded, tolerance)


def write_markers(reference: Tensors) -> None:
    stored, decoded = quantize_model(reference, MARKED, PREFIX)
    for name, layer in MARKED.items():
        marker = json.dumps(layer.described()).encode()
        stored[f"{PREFIX}{name}.comfy_quant"] = torch.tensor(list(marker), dtype=torch.uint8)
    write("comfy-markers", stored, decoded, 2e-6)


def write_header(reference: Tensors) -> None:
    header = {"format_version": "1.0", "layers": {name: layer.described() for name, layer in IN_HEADER.items()}}
    # NVFP4's two scales can be applied in either order.
    write("comfy-header", *quantize_model(reference, IN_HEADER, PREFIX), 2e-6,
          {"_quantization_metadata": json.dumps(header)})


def write_scaled_fp8(reference: Tensors) -> None:
    stored, decoded = quantize_model(reference, SCALED, "")
    stored = {name.replace(".weight_scale", ".scale_weight").replace(".input_scale", ".scale_input"): tensor
              for name, tensor in stored.items()}
    write("comfy-scaled-fp8", stored | {"scaled_fp8": torch.empty(0, dtype=torch.float8_e4m3fn)}, decoded, 0)


def main() -> None:
    torch.manual_seed(0)
    reference = original()
    save(REFERENCE, reference)
    write_markers(reference)
    write_header(reference)
    write_scaled_fp8(reference)


if __name__ == "__main__":
    main()
