#!/usr/bin/env python3
"""Writes the autoround-* cases that are not in the GPTQ layout: FP8, MX, NVFP4 and AWQ."""
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from auto_round.experimental.qmodules.fp8_static import WeightFP8ActFP8StaticQuantLinear
from auto_round.experimental.qmodules.mx import MXFP4QuantLinear, MXFP8QuantLinear
from auto_round.experimental.qmodules.nvfp4 import NVFP4QuantLinear
from auto_round.export.export_to_awq.utils import dequantize_gemm
from auto_round.schemes import MXFP4, MXFP8, NVFP4
from auto_round.utils.weight_handler import _dequant_fp8_linear_weight
from compressed_tensors.quantization import QuantizationArgs, dequantize

from checkpoints import FIXTURES, Tensors, load_tensors
from decoded_case import write_decoded_case
from fixture_case import calibration
from pruning import keep_layers
from run_auto_round import quantize

# down_proj is 64 x 96, so both of its last blocks are short, and the shapes alone suggest 32 x 48.
BLOCK = (48, 64)
AWQ_GROUP = 32


def read_fp8(parts: Tensors) -> torch.Tensor:
    outputs, inputs = parts["weight"].shape
    return WeightFP8ActFP8StaticQuantLinear(inputs, outputs, parts["weight"], parts["weight_scale"],
                                            dtype=torch.float32).dequant_weight_online()


def read_fp8_blocks(parts: Tensors) -> torch.Tensor:
    """auto-round reads these only into bfloat16, so compressed-tensors reads them and auto-round confirms it."""
    codes, scale = parts["weight"], parts["weight_scale_inv"]
    arguments = QuantizationArgs(num_bits=8, type="float", strategy="block", block_structure=list(BLOCK))
    weight = dequantize(codes, scale.float(), args=arguments)
    assert torch.equal(weight.bfloat16(), _dequant_fp8_linear_weight(codes, scale, list(BLOCK)))
    return weight


def read_mx(parts: Tensors) -> torch.Tensor:
    scale = parts["weight_scale"]
    kind, scheme, codes = ((MXFP8QuantLinear, MXFP8, parts["weight"]) if "weight" in parts
                           else (MXFP4QuantLinear, MXFP4, parts["weight_packed"]))
    return kind(32 * scale.shape[1], len(scale), scheme, codes, scale, dtype=torch.float32).dequant_weight_online()


def read_nvfp4(parts: Tensors) -> torch.Tensor:
    outputs, pairs = parts["weight_packed"].shape
    layer = NVFP4QuantLinear(2 * pairs, outputs, NVFP4, dtype=torch.float32)
    layer.load_state_dict(parts)
    return layer.dequant_weight_online()


def read_awq(parts: Tensors) -> torch.Tensor:
    return dequantize_gemm(parts["qweight"], parts["qzeros"], parts["scales"].float(), 4, AWQ_GROUP).T


CASES: dict[str, tuple[list[str], Callable[[Tensors], torch.Tensor], dict[str, Any]]] = {
    "autoround-fp8": (["k_proj", "o_proj"], read_fp8,
                      {"scheme": "FP8_STATIC", "layer_config": {"o_proj": {"group_size": 0}}}),
    # auto-round fails on a layer with fewer rows than a block.
    "autoround-fp8-block": (["down_proj"], read_fp8_blocks,
                            {"scheme": "FP8_BLOCK", "group_size": BLOCK, "ignore_layers": "self_attn,gate,up"}),
    "autoround-mx": (["k_proj", "o_proj"], read_mx, {"scheme": "MXFP4", "layer_config": {"o_proj": "MXFP8"}}),
    "autoround-nvfp4": (["k_proj"], read_nvfp4, {"scheme": "NVFP4"}),
    "autoround-awq": (["k_proj", "down_proj"], read_awq,
                      {"export": "auto_round:auto_awq", "scheme": "W4A16", "group_size": AWQ_GROUP, "sym": False}),
}


def main() -> None:
    for name, (layers, read, options) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            quantize(FIXTURES / "llama", Path(scratch), calibration(), iters=4, **options)
            keep_layers(Path(scratch), FIXTURES / name / "model", layers)
        parts: dict[str, Tensors] = {}
        for key, tensor in load_tensors(FIXTURES / name / "model").items():
            layer, _, part = key.rpartition(".")
            if layer.endswith(tuple(layers)):
                parts.setdefault(f"{layer}.weight", {})[part] = tensor
        made_with = f"auto-round {version('auto-round')}: {options}"
        if read is read_fp8_blocks:
            made_with += "; decoded by compressed-tensors, and equal to auto-round's own result once in bfloat16"
        write_decoded_case(name, "llama", made_with, {key: read(layer) for key, layer in parts.items()},
                           1e-6 if read is read_nvfp4 else 0.0)


if __name__ == "__main__":
    main()
