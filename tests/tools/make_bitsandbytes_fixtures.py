#!/usr/bin/env python3
"""Writes the bnb-* cases through transformers, and the original that one of them needs."""
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from bitsandbytes.functional import QuantState, dequantize_4bit, int8_vectorwise_dequant
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, LlamaConfig, LlamaForCausalLM

from checkpoints import FIXTURES, Tensors, load_tensors
from decoded_case import write_decoded_case
from make_originals import roughen
from pruning import keep_layers

NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}
FP4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "fp4"}
NESTED = {"bnb_4bit_use_double_quant": True}
# Blocks of 64 run on across the rows of down_proj, which has 96 inputs.
CASES: dict[str, tuple[str, list[str], dict[str, Any]]] = {
    "bnb-nf4": ("llama", ["k_proj"], NF4),
    "bnb-nf4-nested": ("llama-long", ["down_proj"], NF4 | NESTED),
    "bnb-fp4": ("llama", ["down_proj"], FP4),
    "bnb-fp4-nested-bf16": ("llama", ["k_proj"], FP4 | NESTED | {"bnb_4bit_quant_storage": "bfloat16"}),
    "bnb-int8": ("llama", ["k_proj", "v_proj"], {"load_in_8bit": True}),
}


def save_long_llama(out: Path) -> None:
    """Its down_proj has 264 blocks, so the nested scales fill one group of 256 and start another."""
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=8, hidden_size=176, intermediate_size=96, num_hidden_layers=1,
                         num_attention_heads=2)
    roughen(LlamaForCausalLM(config)).bfloat16().save_pretrained(out)


def quantize(original: Path, out: Path, options: dict[str, Any]) -> None:
    AutoModelForCausalLM.from_pretrained(original, dtype="auto", device_map="cpu",
                                         quantization_config=BitsAndBytesConfig(**options)).save_pretrained(out)


def decode(folder: Path) -> Tensors:
    tensors, decoded = load_tensors(folder), {}
    for key, tensor in tensors.items():
        if key.endswith(".SCB"):
            name = key.removesuffix("SCB") + "weight"
            decoded[name] = int8_vectorwise_dequant(tensors[name], tensor)
        elif ".quant_state." in key:
            name = key.partition(".quant_state.")[0]
            state = QuantState.from_dict({part: value for part, value in tensors.items()
                                          if part.startswith(f"{name}.")}, torch.device("cpu"))
            state.dtype = torch.float32
            decoded[name] = dequantize_4bit(tensors[name], state)
    return decoded


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        originals = {"llama": FIXTURES / "llama", "llama-long": Path(scratch) / "llama-long"}
        save_long_llama(originals["llama-long"])
        keep_layers(originals["llama-long"], FIXTURES / "llama-long", ["down_proj"])
        for name, (reference, layers, options) in CASES.items():
            quantize(originals[reference], Path(scratch) / name, options)
            keep_layers(Path(scratch) / name, FIXTURES / name / "model", layers)
            exact = not options.get("load_in_8bit") and not options.get("bnb_4bit_use_double_quant")
            write_decoded_case(name, reference, f"bitsandbytes {version('bitsandbytes')}: {options}",
                               decode(FIXTURES / name / "model"), 0.0 if exact else 1e-6)


if __name__ == "__main__":
    main()
