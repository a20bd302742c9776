#!/usr/bin/env python3
"""Writes a tiny random model of each architecture, and its F32 conversion by llama.cpp."""
import argparse
import copy
import json
import shutil
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from checkpoints import load_tensors, save_model
from gguf_architecture_cases import CASES, Case
from gguf_converter import GGUF_FIXTURES, convert


def save_original(case: Case, folder: Path) -> None:
    torch.manual_seed(0)
    kind = getattr(transformers, case.model)
    save_model(kind(kind.config_class(**copy.deepcopy(case.config))).bfloat16(), folder)
    tensors = load_tensors(folder)
    for edit in case.edits:
        tensors = edit(tensors)
    torch.manual_seed(0)  # the values then do not depend on how transformers initializes
    save_file({name: (0.5 * torch.randn(tensor.shape)).bfloat16() if tensor.is_floating_point() else tensor
               for name, tensor in sorted(tensors.items())}, folder / "model.safetensors", {"format": "pt"})
    if case.written_config:
        (folder / "config.json").write_text(json.dumps(case.written_config, indent=2) + "\n")


def write(source: Path, case: Case, folder: Path) -> None:
    save_original(case, folder)
    tokenizer = folder / "tokenizer.json"
    if case.tokens:
        tokenizer.write_text(json.dumps({"model": {"vocab": list(range(case.tokens))}, "added_tokens": []}))
    # A written config is passed as it is: transformers' defaults would give the dense Nemotron-H experts.
    convert(source, folder, folder / "model.gguf", hparams=copy.deepcopy(case.written_config), **case.options)
    tokenizer.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds convert_hf_to_gguf.py")
    parser.add_argument("names", nargs="*", help="the cases to write, if not all")
    args = parser.parse_args()
    if not args.names:
        shutil.rmtree(GGUF_FIXTURES / "architectures", ignore_errors=True)
    for name in args.names or CASES:
        write(args.source, CASES[name], GGUF_FIXTURES / "architectures" / name)


if __name__ == "__main__":
    main()
