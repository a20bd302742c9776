#!/usr/bin/env python3
"""Writes the ct-* cases of the installed compressed-tensors. Run it with 0.15 and with 0.21."""
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from compressed_tensors.compressors import BaseCompressor, ModelCompressor
from compressed_tensors.compressors.nvfp4.helpers import unpack_fp4_from_uint8
from compressed_tensors.quantization import (QuantizationConfig, QuantizationScheme, apply_quantization_config,
                                             dequantize, preset_name_to_scheme)
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam, maybe_pad_tensor_for_block_quant
from transformers import AutoModelForCausalLM

from checkpoints import FIXTURES, Tensors, load_tensors
from decoded_case import write_decoded_case
from pruning import keep_layers

# A preset's name, and changes to its weight arguments.
Recipe = tuple[str, dict[str, Any]]

GROUPS = {"strategy": "group", "group_size": 32}
CHANNELS = {"strategy": "channel", "group_size": None}
TENSOR = {"strategy": "tensor", "group_size": None}
ASYMMETRIC = {"symmetric": False}
ODD_WIDTHS: dict[str, Recipe] = {
    "q_proj": ("W4A16", GROUPS | ASYMMETRIC | {"num_bits": 2}),
    "k_proj": ("W4A16", GROUPS | {"num_bits": 5}),
    "v_proj": ("W4A16", CHANNELS | ASYMMETRIC | {"num_bits": 6}),
    "down_proj": ("W4A16", GROUPS | ASYMMETRIC | {"num_bits": 3}),
}
CASES: dict[str, dict[str, dict[str, Recipe]]] = {
    "0.15": {
        "ct-packed": {"q_proj": ("W8A16", CHANNELS | ASYMMETRIC), "k_proj": ("W4A16", GROUPS),
                      "v_proj": ("W4A16", GROUPS | ASYMMETRIC), "o_proj": ("W4A16", TENSOR | ASYMMETRIC)},
        "ct-act-order": {"k_proj": ("W8A16", GROUPS | {"actorder": "group"}),
                         "down_proj": ("W4A16", GROUPS | ASYMMETRIC | {"actorder": "group"})},
        "ct-odd-padded": ODD_WIDTHS,
        "ct-int8": {"q_proj": ("W8A8", TENSOR), "k_proj": ("W8A8", {}), "v_proj": ("W8A8", ASYMMETRIC)},
        # down_proj is 64 x 96, so both of its last blocks are short, and the shapes alone suggest 32 x 48.
        "ct-fp8": {"q_proj": ("FP8_DYNAMIC", GROUPS), "k_proj": ("FP8", {}), "v_proj": ("FP8_DYNAMIC", {}),
                   "down_proj": ("FP8_BLOCK", {"block_structure": [48, 64]})},
        "ct-nvfp4": {"k_proj": ("NVFP4", {}), "v_proj": ("NVFP4A16", {})},
    },
    "0.21": {
        "ct-odd-dense": ODD_WIDTHS,
        "ct-mx": {"k_proj": ("MXFP8A16", {}), "down_proj": ("MXFP4A16", {})},
    },
}


def scheme_of(layer: str, recipe: Recipe) -> QuantizationScheme:
    preset, changes = recipe
    fields = preset_name_to_scheme(preset, [f"re:.*{layer}$"]).model_dump()
    fields["weights"] |= changes
    if "symmetric" in changes:
        fields["weights"]["zp_dtype"] = None
    # Left to itself, 0.15 packs only 4 and 8 bits.
    if preset in ("W4A16", "W8A16"):
        fields["format"] = "pack-quantized"
    return QuantizationScheme.model_validate(fields)


@torch.no_grad()
def calibrate(module: torch.nn.Module) -> None:
    """Sets the scales from minima and maxima. The library leaves this step to llm-compressor."""
    arguments, weight = module.quantization_scheme.weights, module.weight
    if hasattr(module, "weight_g_idx"):
        order = torch.randperm(weight.shape[1])
        module.weight_g_idx.copy_(order.argsort() // arguments.group_size)
        weight = weight[:, order]
    if arguments.strategy == "block":
        height, width = arguments.block_structure
        weight = maybe_pad_tensor_for_block_quant(weight, (height, width))
        weight = weight.unflatten(1, (-1, width)).unflatten(0, (-1, height)).transpose(1, 2)
    groups = weight.reshape(*module.weight_scale.shape, -1)
    global_scale = None
    if hasattr(module, "weight_global_scale"):
        global_scale = module.weight_global_scale.copy_(generate_gparam(weight.min(), weight.max()))
    scale, zero_point = calculate_qparams(groups.amin(-1), groups.amax(-1), arguments, global_scale)
    module.weight_scale.copy_(scale)
    if hasattr(module, "weight_zero_point"):
        module.weight_zero_point.copy_(zero_point)
    # Not 1, so that a reader which applies an activation's scale to the weight fails.
    for name in ("input_scale", "input_global_scale"):
        if hasattr(module, name):
            getattr(module, name).fill_(0.25)


def dequantize_layer(parts: Tensors, scheme: QuantizationScheme) -> torch.Tensor:
    scale, layout = parts["weight_scale"], scheme.format
    compressor = BaseCompressor.get_value_from_registry(getattr(layout, "value", layout))
    if scale.dtype == torch.uint8:
        # It computes in bfloat16, which holds every product of an MX code and a power of two.
        return compressor.decompress(parts, scheme)["weight"].float()
    if layout == "pack-quantized":
        return compressor.decompress(parts | {"weight_scale": scale.float()}, scheme)["weight"]
    # For the rest, decompress() rounds NVFP4 to bfloat16, and guesses the block size from the shapes.
    codes = parts.get("weight")
    if codes is None:
        rows, pairs = parts["weight_packed"].shape
        codes = unpack_fp4_from_uint8(parts["weight_packed"], rows, 2 * pairs, torch.float32)
    return dequantize(codes, scale.float(), parts.get("weight_zero_point"), scheme.weights, torch.float32,
                      global_scale=parts.get("weight_global_scale"))


def quantize(original: Path, out: Path, recipes: dict[str, Recipe]) -> Tensors:
    """Saves the compressed model, and returns the dequantization of what was saved."""
    model = AutoModelForCausalLM.from_pretrained(original, dtype="auto")
    groups = {f"group_{index}": scheme_of(*entry) for index, entry in enumerate(recipes.items())}
    apply_quantization_config(model, QuantizationConfig(config_groups=groups, ignore=["lm_head"]))
    layers = {name: module for name, module in model.named_modules() if hasattr(module, "quantization_scheme")}
    for module in layers.values():
        calibrate(module)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(out)
    compressor.update_config(str(out))
    saved = load_tensors(out)
    return {f"{name}.weight": dequantize_layer(
        {key.removeprefix(f"{name}."): tensor for key, tensor in saved.items() if key.startswith(f"{name}.")},
        module.quantization_scheme) for name, module in layers.items()}


def main() -> None:
    installed = version("compressed-tensors")
    for name, recipes in CASES[".".join(installed.split(".")[:2])].items():
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            decoded = quantize(FIXTURES / "llama", Path(scratch), recipes)
            keep_layers(Path(scratch), FIXTURES / name / "model", recipes)
        write_decoded_case(name, "llama", f"compressed-tensors {installed}: {recipes}", decoded,
                           1e-6 if "nvfp4" in name else 0.0)


if __name__ == "__main__":
    main()
