#!/usr/bin/env python3
"""Quantizes tiny models with AutoAWQ, which folds activation scales into the weights, and measures their removal."""
import csv
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import transformers
from awq import AutoAWQForCausalLM
from awq.quantize.quantizer import AwqQuantizer
from awq.utils.module import get_op_name
from awq.utils.packing_utils import dequantize_gemm

from checkpoints import FIXTURES, Tensors, keep_weights, load_tensors, save_model
from decoded_case import write_decoded_case

VOCABULARY, SAMPLES, LENGTH, GROUP = 32, 8, 32, 32


@dataclass
class Fold:
    """The outputs of `producer` were divided by `scales`, and the columns of `consumers` multiplied by them."""
    producer: str
    consumers: list[str]
    scales: torch.Tensor


class CpuQuantizer(AwqQuantizer):
    """Also records the scales that it applies, which AutoAWQ does not save."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.folds: list[Fold] = []
        super().__init__(*args, **kwargs)

    def _compute_best_scale(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        # The search backs up the weights with .cpu(), which copies them only if they are on a GPU.
        with patch.object(torch.Tensor, "cpu", torch.Tensor.clone):
            return super()._compute_best_scale(*args, **kwargs)

    def _search_best_scale(self, module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        producer, consumers, scales = found = super()._search_best_scale(module, *args, **kwargs)
        block = get_op_name(self.model, module)
        self.folds.append(Fold(f"{block}.{producer}", [f"{block}.{name}" for name in consumers], scales.double()))
        return found


@torch.no_grad()
def uneven_model(config: transformers.PretrainedConfig, gain_offset: int) -> torch.nn.Module:
    """Uneven gains and rows make uneven activations, without which the best scales are all near 1."""
    model = transformers.AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        if name.endswith(".bias"):
            parameter.normal_(0, 0.1)
        elif parameter.ndim == 1:
            parameter.log_normal_(-0.3, 0.8).sub_(gain_offset)
        else:
            parameter.normal_(0, 0.05).mul_(torch.empty(len(parameter), 1).log_normal_(0, 0.7))
    return model.bfloat16()


def dequantize(stored: Tensors) -> Tensors:
    layers = [name.removesuffix(".qweight") for name in stored if name.endswith(".qweight")]
    return {f"{layer}.weight": dequantize_gemm(stored[f"{layer}.qweight"], stored[f"{layer}.qzeros"],
                                               stored[f"{layer}.scales"].float(), 4, GROUP).T for layer in layers}


def estimate(fold: Fold, reference: Tensors, candidate: Tensors, gain_offset: int) -> torch.Tensor:
    """The scales as the two checkpoints reveal them."""
    producer, consumer = f"{fold.producer}.weight", f"{fold.consumers[0]}.weight"
    if producer not in reference:
        return candidate[f"{fold.producer}.scales"]
    if reference[producer].ndim == 1:
        before, after = reference[producer] + gain_offset, candidate[producer] + gain_offset
        return torch.where((before != 0) & (after != 0), before / after, 1)
    count = reference[consumer].shape[1]
    before, after = reference[producer][-count:], candidate[producer][-count:]
    rows = (after * before).sum(1) / before.square().sum(1)
    columns = (candidate[consumer] * reference[consumer]).sum(0) / reference[consumer].square().sum(0)
    return torch.where((rows > 0) & (columns > 0), (columns / rows).sqrt(), 1)


def undo(fold: Fold, scales: torch.Tensor, candidate: Tensors, gain_offset: int) -> None:
    for consumer in fold.consumers:
        candidate[f"{consumer}.weight"] /= scales
    weight, bias = candidate.get(f"{fold.producer}.weight"), candidate.get(f"{fold.producer}.bias")
    if weight is not None and weight.ndim == 1:
        weight.add_(gain_offset).mul_(scales).sub_(gain_offset)
    elif weight is not None:
        weight[-len(scales):] *= scales[:, None]
    if bias is not None:
        bias[-len(scales):] *= scales


def write_unfolded(path: Path, original: Tensors, folded: Tensors, folds: list[Fold], gain_offset: int) -> None:
    reference, estimated, true, plain = ({name: tensor.double() for name, tensor in tensors.items()}
                                         for tensors in (original, folded, folded, folded))
    # A norm's fold precedes that of its consumers' rows, as the estimate needs.
    for fold in folds:
        undo(fold, estimate(fold, reference, estimated, gain_offset), estimated, gain_offset)
        undo(fold, fold.scales, true, gain_offset)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["parameter", "relative_l2", "true_relative_l2", "folded_relative_l2"])
        for name, tensor in sorted(reference.items()):
            writer.writerow([name, *(((candidate[name] - tensor).norm() / tensor.norm()).item()
                                     for candidate in (estimated, true, plain))])


def make_case(name: str, model_type: str, clip: bool = False, **sizes: int | bool) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **{
        "vocab_size": VOCABULARY, "hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 1,
        "num_attention_heads": 2, "num_key_value_heads": 2, "max_position_embeddings": LENGTH,
        "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, **sizes})
    gain_offset = int(model_type.startswith("gemma"))
    reference, folder = f"{name}-original", FIXTURES / name
    save_model(uneven_model(config, gain_offset), FIXTURES / reference)

    model = AutoAWQForCausalLM.from_pretrained(str(FIXTURES / reference), device_map="cpu", trust_remote_code=False)
    settings = {"w_bit": 4, "q_group_size": GROUP, "zero_point": True, "version": "gemm"}
    model.quantize(None, settings, calib_data=torch.randint(VOCABULARY, (SAMPLES, LENGTH)).tolist(),
                   max_calib_seq_len=LENGTH, apply_clip=clip, quantizer_cls=CpuQuantizer)
    model.model.config._name_or_path = ""
    with tempfile.TemporaryDirectory() as scratch:
        model.save_quantized(scratch)
        keep_weights(Path(scratch), folder / "model")

    stored = load_tensors(folder / "model")
    decoded = dequantize(stored)
    made_with = f"autoawq {version('autoawq')}: {settings}, apply_clip={clip}; decoded by dequantize_gemm, still folded"
    # Folded weights are far from the reference by design.
    write_decoded_case(name, reference, made_with, decoded, check_reference=False)
    write_unfolded(folder / "unfolded.csv", load_tensors(FIXTURES / reference), stored | decoded,
                   model.quantizer.folds, gain_offset)


def main() -> None:
    # Clipping needs multiples of 64 outputs, so only this case is large enough for it.
    make_case("awq-folded", "llama", clip=True, hidden_size=64, intermediate_size=128, attention_bias=True,
              mlp_bias=True)
    make_case("awq-gemma", "gemma", head_dim=32, num_key_value_heads=1)
    make_case("awq-phi3", "phi3")
    make_case("awq-starcoder2", "starcoder2")


if __name__ == "__main__":
    main()
