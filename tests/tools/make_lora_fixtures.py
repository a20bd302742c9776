#!/usr/bin/env python3
"""Writes tests/fixtures/lora: random adapters, merged by PEFT, with their figures in float64."""
import argparse
import copy
import csv
import json
import shutil
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import torch
from diffusers.utils import convert_state_dict_to_diffusers, convert_state_dict_to_kohya
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

from checkpoints import FIXTURES, Tensors

OUT = FIXTURES / "lora"
GGUF_BASE = FIXTURES / "gguf/architectures/llama"


def save(tensors: Tensors, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.clone().contiguous() for name, tensor in tensors.items()}, path)


def write_case(model: torch.nn.Module, config: LoraConfig, out: Path, size: float = 0.02,
               keeps_all: bool = False) -> torch.nn.Module:
    """`merged` holds the tensors that changed, unless it keeps all. Returns the adapted model."""
    shutil.rmtree(out, ignore_errors=True)
    base = copy.deepcopy(model.state_dict())
    adapted = get_peft_model(model, config)
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter += size * torch.randn_like(parameter)
    adapted.save_pretrained(out / "adapter", save_embedding_layers=False)
    (out / "adapter/README.md").unlink()
    settings = json.loads((out / "adapter/adapter_config.json").read_text()) | {"base_model_name_or_path": None}
    (out / "adapter/adapter_config.json").write_text(json.dumps(settings, indent=1))
    layers = {name.removeprefix("base_model.model.") + ".weight": layer for name, layer in adapted.named_modules()
              if isinstance(layer, LoraLayer)}
    exact = copy.deepcopy(adapted).double().merge_and_unload().state_dict()
    merged = copy.deepcopy(adapted).merge_and_unload().state_dict()
    changed = [name for name in base if not torch.equal(exact[name], base[name].double())]
    save({name: merged[name] for name in (merged if keeps_all else changed)}, out / "merged/model.safetensors")
    with open(out / "expected.csv", "w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow("parameter lora_rank lora_alpha lora_scale delta_max_abs delta_mean_abs delta_retained".split())
        for name in changed:
            delta, layer = exact[name] - base[name].double(), layers.get(name)
            own = [values["default"] for values in (layer.r, layer.lora_alpha, layer.scaling)] if layer else [""] * 3
            retained = ((merged[name].double() - base[name].double()) * delta).sum() / delta.square().sum()
            table.writerow([name, *own, delta.abs().max().item(), delta.abs().mean().item(), retained.item()])
    return adapted


def load(folder: Path) -> torch.nn.Module:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)


def write_image_case() -> None:
    def named(**modules: torch.nn.Module) -> torch.nn.Module:
        return torch.nn.Sequential(OrderedDict(modules))

    model = named(mid_block=named(conv_1=torch.nn.Conv2d(6, 10, 3), attn1=named(to_q=torch.nn.Linear(24, 20))))
    base = copy.deepcopy(model.bfloat16().state_dict())
    adapted = write_case(model, LoraConfig(r=3, lora_alpha=3, target_modules=["conv_1", "to_q"]), OUT / "image")
    save(base, OUT / "image/base/model.safetensors")
    factors = {name.replace("base_model.model.", "unet."): tensor
               for name, tensor in get_peft_model_state_dict(adapted).items()}
    save(convert_state_dict_to_diffusers(factors), OUT / "image/diffusers.safetensors")
    save(convert_state_dict_to_kohya(factors), OUT / "image/kohya.safetensors")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="llama.cpp's source tree")
    parser.add_argument("--real", nargs=2, type=Path, metavar=("MODEL", "OUT"), help="write one case of MODEL instead")
    args = parser.parse_args()
    torch.manual_seed(0)
    if args.real:
        config = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", rank_pattern={"q_proj": 64})
        write_case(load(args.real[0]), config, args.real[1], 0.005, True)
        return
    write_case(load(FIXTURES / "llama"), LoraConfig(
        r=4, lora_alpha=6, use_rslora=True, target_modules=["k_proj", "v_proj", "down_proj", "embed_tokens"],
        rank_pattern={"k_proj": 2}, alpha_pattern={r"0\.mlp\..*": 3, "down_proj": 9}, modules_to_save=["model.norm"],
    ), OUT / "patterns", 0.005)
    write_case(load(FIXTURES / "llama"), LoraConfig(r=4, use_dora=True, target_modules=["up_proj", "embed_tokens"]),
               OUT / "dora")
    write_case(load(FIXTURES / "gpt2"), LoraConfig(r=2, fan_in_fan_out=True, lora_bias=True, target_modules=["c_proj"]),
               OUT / "gpt2")
    write_case(load(FIXTURES / "gpt2"), LoraConfig(r=2, fan_in_fan_out=True, use_dora=True, target_modules=["c_fc"]),
               OUT / "gpt2-dora")
    write_case(load(GGUF_BASE), LoraConfig(r=2, target_modules=["q_proj", "up_proj", "embed_tokens"]), OUT / "gguf")
    subprocess.run([sys.executable, args.source / "convert_lora_to_gguf.py", "--base", GGUF_BASE, "--outtype", "f32",
                    "--outfile", "adapter.gguf", "adapter"], cwd=OUT / "gguf", check=True)
    write_image_case()


if __name__ == "__main__":
    main()
