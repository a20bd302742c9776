#!/usr/bin/env python3
"""Quantizes the fixtures' originals with AutoGPTQ and GPTQModel, on the CPU."""
import copy
import json
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import auto_gptq
import gptqmodel
import torch
from auto_gptq.modeling import LlamaGPTQForCausalLM
from auto_gptq.nn_modules.qlinear.qlinear_cuda import QuantLinear
from gptqmodel.nn_modules.qlinear.torch import TorchQuantLinear
from gptqmodel.utils.model import convert_gptq_v1_to_v2_format
from transformers import LlamaForCausalLM

from checkpoints import FIXTURES, keep_weights
from decoding import PackedLayer
from fixture_case import calibration, write_case


def examples() -> list[dict[str, list[int]]]:
    return [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in calibration().tolist()]


def run_auto_gptq(original: Path, out: str, options: dict[str, Any]) -> None:
    model = LlamaForCausalLM.from_pretrained(original, torch_dtype=torch.float16, pad_token_id=0)
    wrapper = LlamaGPTQForCausalLM(model, False, auto_gptq.BaseQuantizeConfig(**options))
    # AutoGPTQ names a GPU in two places, but its solver is plain torch.
    with mock.patch("auto_gptq.modeling._base.CUDA_0", torch.device("cpu")), mock.patch("torch.cuda.synchronize"):
        wrapper.quantize(examples())
    wrapper.save_quantized(out)


def read_with_auto_gptq(layer: PackedLayer) -> torch.Tensor:
    module = QuantLinear(layer.bits, layer.group_size, layer.inputs, layer.outputs, bias=False)
    return layer.weight_of(layer.load_into(module))


def run_gptqmodel(original: Path, out: str, options: dict[str, Any]) -> None:
    model = gptqmodel.GPTQModel.load(str(original), gptqmodel.QuantizeConfig(device="cpu", **options),
                                     torch_dtype=torch.float16)
    model.config.pad_token_id = 0
    model.quantize(examples(), backend=gptqmodel.BACKEND.TORCH)
    model.save(out)


def read_with_gptqmodel(layer: PackedLayer) -> torch.Tensor:
    module = layer.load_into(TorchQuantLinear(layer.bits, layer.group_size, sym=False, desc_act=False,
                                              infeatures=layer.inputs, outfeatures=layer.outputs, bias=False))
    if layer.v1:
        convert_gptq_v1_to_v2_format(module, gptqmodel.QuantizeConfig(bits=layer.bits), TorchQuantLinear)
    return layer.weight_of(module)


def forget_local_path(config_file: Path) -> None:
    config = json.loads(config_file.read_text())
    config.pop("_name_or_path", None)
    config_file.write_text(json.dumps(config, indent=2) + "\n")


PRODUCERS = {"auto-gptq": (run_auto_gptq, read_with_auto_gptq), "gptqmodel": (run_gptqmodel, read_with_gptqmodel)}
DEFAULTS = {"bits": 4, "group_size": 32, "sym": False, "desc_act": False}
# A pattern is anchored at the start, so the bare `up_proj` matches nothing. GPTQModel 1.7.4 fails on `+:`.
DYNAMIC = {r".*\.(o|down)_proj": {"bits": 8}, r"-:.*\.o_proj": {}, "up_proj": {"bits": 2},
           r".*\.[qkv]_proj": {"bits": 2, "group_size": 16}}
CASES = {
    "autogptq-desc-act": ("auto-gptq", "llama", {"desc_act": True}),
    "autogptq-wrapped-zeros": ("auto-gptq", "llama-skewed", {"bits": 2}),
    "gptqmodel-v2": ("gptqmodel", "llama-skewed", {"format": "gptq_v2", "dynamic": DYNAMIC}),
    "gptqmodel-wrapped-zeros": ("gptqmodel", "llama-skewed", {"bits": 2, "format": "gptq"}),
}


def main() -> None:
    for name, (producer, reference, changes) in CASES.items():
        run, reader = PRODUCERS[producer]
        options, model = DEFAULTS | changes, FIXTURES / name / "model"
        with tempfile.TemporaryDirectory() as scratch:
            run(FIXTURES / reference, scratch, copy.deepcopy(options))
            keep_weights(Path(scratch), model)
        forget_local_path(model / "config.json")
        write_case(name, reference, producer, options, reader)


if __name__ == "__main__":
    main()
