#!/usr/bin/env python3
"""Rounds a real model to 4 bits, and holds the harm of some of its tensors to the KL divergence that transformers gives
with that tensor alone rounded."""
import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer

from check_output_error import load
from check_plan import rows_of
from checkpoints import load_tensors
from output_error import Outputs, output_error

GROUP = 32
TOLERANCE = 2.5


def rounded(weight: torch.Tensor) -> torch.Tensor:
    groups = weight.reshape(-1, GROUP)
    step = (groups.abs().amax(1, keepdim=True) / 7.5).clamp(min=1e-20)
    return ((groups / step).round().clamp(-8, 7) * step).reshape(weight.shape)


def write_rounded(reference: Path, folder: Path) -> None:
    shutil.copy(reference / "config.json", folder)
    tensors = {name: rounded(own.float()) if own.dim() == 2 else own for name, own in load_tensors(reference).items()}
    save_file(tensors, folder / "model.safetensors")


def true_divergences(model: torch.nn.Module, ids: list[int], count: int) -> Iterator[tuple[str, float]]:
    """Of `count` matrices that are spread evenly over the depth and take the kinds in turn."""
    contexts = [ids[start:start + 512] for start in range(0, 2048, 512)]
    reference = Outputs(model, contexts)
    matrices = [(name, own) for name, own in model.named_parameters() if own.dim() == 2]
    for index in range(count):
        name, own = matrices[round(index * (len(matrices) - 1) / (count - 1))]
        original = own.data
        own.data = rounded(original)
        yield name, output_error(reference, Outputs(model, contexts))["kl_divergence"]
        own.data = original


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("reference", type=Path, help="a folder, whose tokenizer adds no BOS token")
    parser.add_argument("--tensors", type=int, default=20)
    args = parser.parse_args()
    model = load(args.reference)
    with tempfile.TemporaryDirectory() as scratch:
        write_rounded(args.reference, Path(scratch))
        rows = rows_of("compare", args.reference, scratch, "--harm", "--text", args.text)
    ids = Tokenizer.from_file(str(args.reference / "tokenizer.json")).encode(args.text.read_text()).ids
    close = 0
    for name, truth in true_divergences(model, ids, args.tensors):
        stored = name.replace("lm_head", "embed_out") if model.config.model_type == "gpt_neox" else name
        harm = next(float(row["harm"]) for row in rows if stored.endswith(row["parameter"]))
        close += 1 / TOLERANCE <= harm / truth <= TOLERANCE
        print(f"{name} {truth:.3g}, harm {harm / truth:.2f} times that", flush=True)
    print(f"{close} of {args.tensors} are within {TOLERANCE} times")


if __name__ == "__main__":
    main()
