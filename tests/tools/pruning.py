"""Cuts a checkpoint down to the layers that a fixture is about."""
import shutil
from collections.abc import Collection
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file

from checkpoints import CONFIGS

# Shows a plain tensor beside the quantized ones.
NORM = "input_layernorm"


def keep_layers(saved: Path, out: Path, layers: Collection[str]) -> None:
    """Replaces `out` with the configs of `saved` and the tensors that have one of `layers` in their name."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    for name in (*CONFIGS, "hf_quant_config.json"):
        if (saved / name).exists():
            shutil.copyfile(saved / name, out / name)
    with safe_open(saved / "model.safetensors", "pt") as file:
        kept = {name: file.get_tensor(name) for name in file.keys() if any(part in name for part in (*layers, NORM))}
        missing = [layer for layer in layers if not any(layer in name for name in kept)]
        assert not missing, f"no tensor of {missing}"
        save_file(kept, out / "model.safetensors", file.metadata())
