"""Decodes GPTQ-layout checkpoints by running their producers' own layers in float32."""
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from auto_round_extension.torch.qlinear_torch import QuantLinear as QuantLinearV2
from auto_round_extension.torch.qlinear_torch_zp import QuantLinear as QuantLinearV1

from checkpoints import CONFIGS, Tensors, load_tensors

PARTS = ("qweight", "qzeros", "scales", "g_idx")
ZEROS_ARE_V1 = {"auto_round:auto_gptq": True, "auto_round:gptq": True, "gptq": True,
                "auto_round": False, "auto_round:gptqmodel": False, "gptq_v2": False}


@dataclass
class PackedLayer:
    tensors: Tensors
    bits: int
    group_size: int
    inputs: int
    outputs: int
    v1: bool

    def load_into(self, module: torch.nn.Module) -> torch.nn.Module:
        for part, tensor in self.tensors.items():
            # With float32 scales no product is rounded.
            setattr(module, part, tensor.float() if part == "scales" else tensor.clone())
        return module

    def weight_of(self, module: torch.nn.Module) -> torch.Tensor:
        """The [outputs, inputs] matrix that a loaded module multiplies by."""
        return module(torch.eye(self.inputs)).T.contiguous()

    def auto_round_module(self, v1: bool) -> torch.nn.Module:
        kind = QuantLinearV1 if v1 else QuantLinearV2
        module = self.load_into(kind(self.bits, self.group_size, self.inputs, self.outputs, bias=False))
        # Its forward() fails on a short last group, and on g_idx with more outputs than inputs.
        # One group per input avoids both, and still leaves it the unpacking and the zero points.
        if "g_idx" in self.tensors or self.inputs % self.group_size:
            groups = vars(module).pop("g_idx", torch.arange(self.inputs) // self.group_size).long()
            module.scales, module.qzeros, module.group_size = module.scales[groups], module.qzeros[groups], 1
        return module

    def code_shares(self) -> list[float]:
        # With scale 1 and zero point 0, the weights are the codes.
        module = self.auto_round_module(v1=False)
        module.scales, module.qzeros = torch.ones_like(module.scales), torch.zeros_like(module.qzeros)
        codes = self.weight_of(module).flatten().int()
        return (codes.bincount(minlength=1 << self.bits).double() / len(codes)).tolist()


Reader = Callable[[PackedLayer], torch.Tensor]


def read_with_auto_round(layer: PackedLayer) -> torch.Tensor:
    return layer.weight_of(layer.auto_round_module(layer.v1))


def quantization_config(folder: Path) -> dict[str, Any]:
    configs = [json.loads((folder / name).read_text()) for name in CONFIGS if (folder / name).exists()]
    flattened = (config.get("quantization_config", config) for config in configs)
    return next((config for config in flattened if "bits" in config), {})


def packed_layer(parts: Tensors, config: Mapping[str, Any]) -> PackedLayer:
    layout = config.get("packing_format") or config.get("checkpoint_format") or config.get("quant_method", "gptq")
    if layout not in ZEROS_ARE_V1:
        raise ValueError(f"no decoder for the layout {layout}")
    groups, outputs = parts["scales"].shape
    bits = 32 * parts["qzeros"].shape[1] // outputs
    inputs = 32 * parts["qweight"].shape[0] // bits
    # Shapes cannot tell 64 from 48 when there are 96 inputs, so a configured size that fits comes first.
    entries = [config, *config.get("extra_config", {}).values()]
    sizes = [entry.get("group_size") or -1 for entry in entries] + [inputs // groups]
    group_size = next(size for size in sizes if size > 0 and -(-inputs // size) == groups)
    return PackedLayer(parts, bits, group_size, inputs, outputs, ZEROS_ARE_V1[layout])


def load_weights(folder: Path) -> dict[str, torch.Tensor | PackedLayer]:
    """Every tensor, with the parts of each packed layer gathered under `L.weight`."""
    weights, config = load_tensors(folder), quantization_config(folder)
    for stem in [name.removesuffix("qweight") for name in weights if name.endswith(".qweight")]:
        parts = {part: weights.pop(stem + part) for part in PARTS if stem + part in weights}
        weights[stem + "weight"] = packed_layer(parts, config)
    return weights
