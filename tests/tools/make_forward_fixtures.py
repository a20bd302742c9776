#!/usr/bin/env python3
"""Writes a tiny random model of each architecture, a rounded copy, that copy's GGUF, and their output error."""
import argparse
import copy
import json
import random
import shutil
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from checkpoints import FIXTURES, Tensors, load_tensors, save_model
from forward_cases import ABSENT, CASES, VOCABULARY, Case
from gguf_converter import convert
from output_error import Contexts, Outputs, output_error

FORWARD = FIXTURES / "forward"


def contexts_of(vocabulary: int) -> Contexts:
    """Longer than a run of queries. The longest is first, because a dynamic rope takes it for all."""
    numbers = random.Random(vocabulary)
    return [[numbers.randrange(vocabulary) for _ in range(length)] for length in (75, 75, 70)]


def random_like(name: str, tensor: torch.Tensor) -> torch.Tensor:
    """Large enough that attention is sharp and activations leave their linear range, so that every setting matters."""
    noise = torch.randn(tensor.shape)
    if tensor.dim() == 1:  # around what transformers starts with, which is 0 or 1 as the norm has it
        return (tensor.float() + 0.3 * noise).bfloat16()
    return ((0.5 if "conv1d" in name or "embed_tokens" in name else 0.3) * noise).bfloat16()


def rounded(tensor: torch.Tensor) -> torch.Tensor:
    step = tensor.abs().max().float() / 31
    return ((tensor.float() / step).round() * step).bfloat16() if tensor.dim() > 1 else tensor


def write_folder(folder: Path, config: dict[str, object], tensors: Tensors) -> None:
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config, separators=(",", ":")) + "\n")
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def load_plainly(case: Case, folder: Path) -> transformers.PreTrainedModel:
    return getattr(transformers, case.model).from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", experts_implementation="eager")


def write(source: Path, case: Case, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    kind = getattr(transformers, case.model)
    save_model(kind(kind.config_class(**copy.deepcopy(case.config))).bfloat16(), folder)
    config = json.loads((folder / "config.json").read_text()) | case.published
    config = {key: value for key, value in config.items() if value != ABSENT}
    tensors = load_tensors(folder)
    for edit in case.edits:
        tensors = edit(tensors)
    tensors = {name: random_like(name, tensor) for name, tensor in sorted(tensors.items())}
    shutil.rmtree(folder)
    write_folder(folder / "original", config, tensors)
    write_folder(folder / "rounded", config, {name: rounded(tensor) for name, tensor in tensors.items()})

    contexts = contexts_of(case.config.get("vocab_size", VOCABULARY))
    (folder / "ids.txt").write_text("".join(" ".join(map(str, ids)) + "\n" for ids in contexts))
    original, coarse = (Outputs(load_plainly(case, folder / name), contexts) for name in ("original", "rounded"))
    expected = {"rounded": output_error(original, coarse), "original": output_error(coarse, original)}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")

    if case.has_gguf:
        tokenizer = folder / "rounded" / "tokenizer.json"
        if case.tokens:
            tokenizer.write_text(json.dumps({"model": {"vocab": list(range(case.tokens))}, "added_tokens": []}))
        convert(source, folder / "rounded", folder / "rounded.gguf", "MOSTLY_BF16")
        tokenizer.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds convert_hf_to_gguf.py")
    parser.add_argument("names", nargs="*", help="the cases to write, if not all")
    args = parser.parse_args()
    for name in args.names or CASES:
        write(args.source, CASES[name], FORWARD / name)


if __name__ == "__main__":
    main()
