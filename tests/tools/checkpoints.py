"""Reads and writes checkpoint folders."""
import shutil
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"
CONFIGS = ("config.json", "quantization_config.json", "quantize_config.json")

Tensors = dict[str, torch.Tensor]


def load_tensors(folder: Path) -> Tensors:
    return {name: tensor for shard in sorted(folder.glob("*.safetensors")) for name, tensor in load_file(shard).items()}


def keep_weights(saved: Path, out: Path) -> None:
    """Replaces `out` with the weights and configs of `saved`, byte for byte."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    for file in saved.iterdir():
        if file.name in CONFIGS or ".safetensors" in file.suffixes:
            shutil.copyfile(file, out / file.name)


def save_model(model: torch.nn.Module, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model.save_pretrained(scratch)
        keep_weights(Path(scratch), out)
