"""Runs llama.cpp's converter in this process, on models that have no tokenizer."""
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from checkpoints import FIXTURES

GGUF_FIXTURES = FIXTURES / "gguf"


def import_from(source: Path, module: str) -> ModuleType:
    """Imports from llama.cpp's source tree, whose gguf-py is newer than the released one."""
    sys.path[:0] = [folder for folder in (str(source), str(source / "gguf-py")) if folder not in sys.path]
    return importlib.import_module(module)


@torch.inference_mode()
def convert(source: Path, folder: Path, out: Path, file_type: str = "ALL_F32",
            add_vocabulary: Callable[[Any], None] = lambda writer: None, **options: Any) -> None:
    """Does what convert_hf_to_gguf.py's main() does, with `add_vocabulary` in place of set_vocab."""
    script = import_from(source, "convert_hf_to_gguf")
    architecture = script.get_model_architecture(script.ModelBase.load_hparams(folder, False), script.ModelType.TEXT)
    kind = script.get_model_class(architecture)
    model = kind(folder, script.gguf.LlamaFileType[file_type], out, eager=True, model_name=folder.name, **options)
    model = getattr(model, "impl", model)  # Mistral3Model only delegates
    model.set_vocab = lambda: add_vocabulary(model.gguf_writer)
    if kind.__name__ == "BaichuanModel":
        # For every tensor but W_pack its modify_tensors calls itself without end, where it means its parent's.
        unpack, keep = model.modify_tensors, super(kind, model).modify_tensors
        model.modify_tensors = lambda data, name, block: (unpack if "W_pack" in name else keep)(data, name, block)
    model.write()
