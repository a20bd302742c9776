#!/usr/bin/env python3
"""Prints, as JSON, the output error that transformers gives for real models, each decoded by its own loader."""
import argparse
import json
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, CompressedTensorsConfig, PreTrainedModel

from output_error import Outputs, output_error


def load(path: Path) -> PreTrainedModel:
    if path.suffix == ".gguf":
        return AutoModelForCausalLM.from_pretrained(path.parent, gguf_file=path.name, dtype=torch.float32)
    quantization = json.loads((path / "config.json").read_text()).get("quantization_config", {})
    unpacked = {"quantization_config": CompressedTensorsConfig(run_compressed=False)}
    options = unpacked if quantization.get("quant_method") == "compressed-tensors" else {}
    model = AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32, device_map="cpu", **options)
    # auto-round's loader turns a model into float16 whatever it is asked for, and transformers then refuses to cast it.
    return torch.nn.Module.float(model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("reference", type=Path, help="a folder, whose tokenizer adds no BOS token")
    parser.add_argument("candidates", type=Path, nargs="+")
    parser.add_argument("--context", type=int, default=512)
    args = parser.parse_args()
    ids = Tokenizer.from_file(str(args.reference / "tokenizer.json")).encode(args.text.read_text()).ids[:2048]
    contexts = [ids[start:start + args.context] for start in range(0, len(ids), args.context)]
    reference = Outputs(load(args.reference), contexts)
    print(json.dumps({path.name: output_error(reference, Outputs(load(path), contexts)) for path in args.candidates}))


if __name__ == "__main__":
    main()
