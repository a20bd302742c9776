#!/usr/bin/env python3
"""Writes gradients.json beside each forward fixture: for each tensor of its original, the gradient of the scored
tokens' log-likelihood from PyTorch, times what the rounded copy changes in that tensor."""
import argparse
import json
import tempfile
from pathlib import Path

import torch
import transformers
from transformers import PreTrainedModel

from checkpoints import load_tensors
from forward_cases import CASES, Case
from make_forward_fixtures import FORWARD, load_plainly, write_folder


def numbered(case: Case, original: Path, names: list[str]) -> PreTrainedModel:
    """A model whose every weight is the number of its tensor in the file, however transformers fuses them."""
    tensors = load_tensors(original)
    numbers = {name: torch.full(tensors[name].shape, float(number)) for number, name in enumerate(names)}
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch) / "model", json.loads((original / "config.json").read_text()), numbers)
        return load_plainly(case, Path(scratch) / "model")


def write(case: Case, folder: Path) -> None:
    original, rounded = (load_plainly(case, folder / name) for name in ("original", "rounded"))
    for module in original.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None  # whose row would get no gradient
    for line in (folder / "ids.txt").read_text().splitlines():
        ids = torch.tensor([int(word) for word in line.split()])
        logits = original(input_ids=ids[None], use_cache=False).logits[0, len(ids) // 2:-1]
        logits.log_softmax(-1).gather(1, ids[len(ids) // 2 + 1:, None]).sum().backward()

    names = sorted(load_tensors(folder / "original"))
    owners = numbered(case, folder / "original", names)
    effects = torch.zeros(len(names), dtype=torch.float64)
    for own, changed, owner in zip(original.parameters(), rounded.parameters(), owners.parameters()):
        if own.grad is not None:
            effects.index_add_(0, owner.long().flatten(), (own.grad * (changed - own)).double().flatten().detach())
    found = {name: float(f"{effect:.6g}") for name, effect in zip(names, effects.tolist()) if effect}
    (folder / "gradients.json").write_text(json.dumps(found, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases to write, if not all")
    transformers.logging.disable_progress_bar()
    for name in parser.parse_args().names or CASES:
        write(CASES[name], FORWARD / name)


if __name__ == "__main__":
    main()
