#!/usr/bin/env python3
"""Writes the same tensors in each form that torch.save has, and their values as safetensors."""
import argparse
import json
from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES, Tensors

OUT = FIXTURES / "torch"
FLOATS = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64,
          "fp8_e4m3": torch.float8_e4m3fn, "fp8_e5m2": torch.float8_e5m2}
INTEGERS = {"int64": torch.int64, "int32": torch.int32, "int16": torch.int16, "int8": torch.int8, "uint8": torch.uint8}


def state_dict() -> Tensors:
    torch.manual_seed(0)
    # A module's own state dict, for the `_metadata` that it carries.
    tensors = torch.nn.Sequential(OrderedDict(linear=torch.nn.Linear(5, 3))).state_dict()
    tensors.update({name: torch.randn(3, 5).to(dtype) for name, dtype in FLOATS.items()})
    tensors.update({name: torch.randint(-128, 128, (3, 5)).to(dtype) for name, dtype in INTEGERS.items()})
    shared = torch.randn(6, 8).bfloat16()
    tensors.update({
        "bool": torch.randn(3, 5) > 0,
        "parameter": torch.nn.Parameter(torch.randn(4, 3)),
        "scalar": torch.tensor(2.5),
        "shared.whole": shared,
        "shared.tied": shared.detach(),
        "shared.offset": shared[2:5],
        "shared.columns": shared[:, 3:7],
        "transposed": torch.randn(4, 7).half().T,
        "stepped": torch.randn(7, 9)[1::2, 2::3],
        "permuted": torch.randn(2, 3, 4).permute(2, 0, 1),
        "expanded": torch.randn(3, 1).expand(3, 5),
    })
    return tensors


def lightning_checkpoint(tensors: Tensors) -> dict[str, object]:
    parameter = torch.nn.Parameter(torch.randn(4, 3))
    optimizer = torch.optim.Adam([parameter])
    parameter.square().sum().backward()
    optimizer.step()
    return {"epoch": 3, "global_step": 70000, "state_dict": tensors, "optimizer_states": [optimizer.state_dict()],
            "hyper_parameters": argparse.Namespace(learning_rate=1e-3, name="tiny", layers=[1, 2], seed=2 ** 40)}


def save_sharded(tensors: Tensors, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    files = {name: f"pytorch_model-{1 + 2 * place // len(tensors):05}-of-00002.bin"
             for place, name in enumerate(tensors)}
    for file in set(files.values()):
        torch.save({name: tensors[name] for name in files if files[name] == file}, folder / file)
    index = {"metadata": {"total_size": sum(tensor.nbytes for tensor in tensors.values())}, "weight_map": files}
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index, indent=2) + "\n")


def main() -> None:
    OUT.mkdir(exist_ok=True)
    tensors = state_dict()
    torch.save(tensors, OUT / "zip.bin")
    torch.save(tensors, OUT / "legacy.bin", _use_new_zipfile_serialization=False)
    torch.save(tensors, OUT / "protocol4.pt", pickle_protocol=4)
    torch.save(lightning_checkpoint(tensors), OUT / "nested.ckpt")
    save_sharded(tensors, OUT / "sharded")
    save_file({name: tensor.detach().float().contiguous().clone() for name, tensor in tensors.items()},
              OUT / "expected.safetensors")


if __name__ == "__main__":
    main()
