#!/usr/bin/env python3
"""Runs both exporters of trellis-everywhere on tiny models, and decodes their output with its library."""
import argparse
import importlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers

from checkpoints import FIXTURES, Tensors, save_model
from decoded_case import write_decoded_case
from make_originals import roughen

HESSIAN_TOKENS = 2048  # the sharded exporter drops a shorter sample


class Tokenizer:
    """Stands in for the tokenizer, which the exporters only copy and use for a sample prompt."""

    def __call__(self, text: str, return_tensors: str) -> SimpleNamespace:
        return SimpleNamespace(input_ids=torch.tensor([[1, 2, 3]]))

    def decode(self, ids: list[int]) -> str:
        return str(ids[0])

    def save_pretrained(self, folder: str) -> None:
        pass


def import_library(source: Path) -> ModuleType:
    """Replaces the modules that need a GPU or a download: the Triton encoder by its PyTorch twin, text by noise."""
    sys.path.insert(0, str(source / "src"))
    qtip = importlib.import_module("trellis.qtip")
    sys.modules["trellis.viterbi_triton"] = SimpleNamespace(viterbi_tb_triton=qtip.viterbi_tb)
    sys.modules["trellis.eval"] = SimpleNamespace(get_wikitext2_test=lambda _: torch.randint(64, (1, HESSIAN_TOKENS)))
    return qtip


def export(script: Path, model: Path, out: Path) -> None:
    exporter = {"__name__": script.stem, "__file__": str(script)}
    # The sharded exporter uses its device while it is imported.
    exec(compile(script.read_text().replace('dev = "cuda"', 'dev = "cpu"'), script, "exec"), exporter)
    with tempfile.TemporaryDirectory() as scratch:
        exporter.update(MODEL=str(model), OUT=scratch, dev="cpu", start_ram_guard=lambda _: None,
                        AutoTokenizer=SimpleNamespace(from_pretrained=lambda _: Tokenizer()))
        exporter["main"]()
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        for file in Path(scratch).iterdir():
            shutil.copyfile(file, out / file.name)


def read_array(folder: Path, entry: dict[str, Any]) -> np.ndarray:
    dtype = {"u32": "<u4", "f16": "<f2", "f32": "<f4"}[entry["dtype"]]
    return np.fromfile(folder / entry.get("shard", "weights.bin"), dtype, np.prod(entry["shape"]),
                       offset=entry["offset"]).reshape(entry["shape"])


def decode_layer(qtip: ModuleType, folder: Path, manifest: dict[str, Any], name: str) -> torch.Tensor:
    """Starts from the files, because the exporters' own result has scales that are not yet rounded to F16."""
    layer, words = manifest[name], read_array(folder, manifest[f"{name}.bits"])
    width = layer["K"]
    bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").reshape(len(words), -1, width)
    symbols = torch.from_numpy(bits @ (1 << np.arange(width))).flip(1)
    # A tile is circular, so the first lap only sets the state.
    tiles = qtip.decode_recursive(symbols.repeat(1, 2), width, qtip.codebook_lut("mcg"))[:, qtip.T_SEQ:]
    mixed = tiles.reshape(layer["tiles_out"], layer["tiles_in"], 16, 16).transpose(1, 2).reshape(layer["n_out"], -1)
    context = qtip.IPContext(mixed, 1.0)
    for attribute, suffix in {"su": "su", "sv": "sv", "in_s": "isc", "out_s": "osc", "scale": "scale"}.items():
        setattr(context, attribute, torch.from_numpy(read_array(folder, manifest[f"{name}.{suffix}"])).float())
    return context.restore(mixed)


def decode(qtip: ModuleType, folder: Path) -> Tensors:
    manifest = json.loads((folder / "manifest.json").read_text())
    return {name.removesuffix(".weight") + ".weight": decode_layer(qtip, folder, manifest, name)
            for name, entry in manifest.items() if entry.get("quant")}


def make_case(qtip: ModuleType, name: str, script: Path, model_type: str, **sizes: int | bool) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, num_hidden_layers=1, num_attention_heads=4, head_dim=16,
                                               max_position_embeddings=HESSIAN_TOKENS, **sizes)
    reference, folder = f"{name}-original", FIXTURES / name / "model"
    save_model(roughen(transformers.AutoModelForCausalLM.from_config(config)).bfloat16(), FIXTURES / reference)
    export(script, FIXTURES / reference, folder)
    made_with = (f"trellis-everywhere: {script.name} with the PyTorch encoder; decoded by decode_recursive and "
                 "IPContext.restore, after NumPy unpacked the stored words")
    write_decoded_case(name, reference, made_with, decode(qtip, folder), 2e-6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="trellis-everywhere's source tree")
    source = parser.parse_args().source
    qtip = import_library(source)
    # Most layers have different Hadamard sizes on their two axes. 48, 96 and 256 hold several runs.
    make_case(qtip, "trellis-single", source / "scripts" / "export_packed.py", "llama", vocab_size=16,
              hidden_size=48, intermediate_size=128, num_key_value_heads=2, tie_word_embeddings=True)
    make_case(qtip, "trellis-sharded", source / "scripts" / "export_packed_8b.py", "qwen3", vocab_size=256,
              hidden_size=32, intermediate_size=96, num_key_value_heads=1, tie_word_embeddings=False)


if __name__ == "__main__":
    main()
