#!/usr/bin/env python3
"""Writes the fp8-* cases with transformers' fine-grained FP8 operations. Its loader would need a GPU to quantize."""
import tempfile
from importlib.metadata import version
from pathlib import Path

from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, FineGrainedFP8Config
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize
from transformers.quantizers.quantizer_finegrained_fp8 import FineGrainedFP8HfQuantizer

from checkpoints import FIXTURES
from decoded_case import write_decoded_case
from pruning import keep_layers

# It must divide every shape: transformers leaves other weights unquantized.
BLOCK = (16, 32)
CASES = {"fp8-block": ("llama", ["k_proj", "down_proj"]), "fp8-block-experts": ("qwen3-moe", ["experts"])}


def main() -> None:
    settings = FineGrainedFP8Config(weight_block_size=BLOCK, modules_to_not_convert=["lm_head"])
    quantizer = FineGrainedFP8HfQuantizer(settings)
    for name, (reference, layers) in CASES.items():
        # In memory the experts are 3-D banks.
        model = AutoModelForCausalLM.from_pretrained(FIXTURES / reference, dtype="auto")
        model.config.quantization_config = settings
        tensors = model.state_dict()
        weights = {key: tensor for key, tensor in tensors.items() if any(layer in key for layer in layers)}
        quantized = Fp8Quantize(quantizer).convert(weights)
        with tempfile.TemporaryDirectory() as scratch:
            model.config.save_pretrained(scratch)
            save_file(tensors | quantized, Path(scratch) / "model.safetensors", {"format": "pt"})
            keep_layers(Path(scratch), FIXTURES / name / "model", layers)
        dequantized = Fp8Dequantize(quantizer).convert(quantized)
        write_decoded_case(name, reference, f"transformers {version('transformers')}: Fp8Quantize, blocks {BLOCK}",
                           {key: dequantized[key][0] for key in weights})


if __name__ == "__main__":
    main()
