#!/usr/bin/env python3
"""Writes four random blocks of Llama 3 8B's shapes as an F16 GGUF, and a ladder of it, for the benchmark."""
import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch
from transformers import AutoConfig, LlamaForCausalLM

TYPES = ("Q8_0", "Q4_K_M", "Q4_0", "Q2_K")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds convert_hf_to_gguf.py")
    parser.add_argument("donor", type=Path, help="a Llama-like model, whose tokenizer it gets")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    config = AutoConfig.from_pretrained(args.donor, hidden_size=4096, intermediate_size=14336, num_hidden_layers=4,
                                        num_attention_heads=32, num_key_value_heads=8, head_dim=128,
                                        initializer_range=0.02)
    args.out.mkdir(parents=True, exist_ok=True)
    original = args.out / "wide-f16.gguf"
    with tempfile.TemporaryDirectory(dir=args.out) as folder:
        torch.manual_seed(0)
        LlamaForCausalLM(config).half().save_pretrained(folder)
        for file in args.donor.glob("tokenizer*.json"):
            shutil.copy(file, folder)
        subprocess.run(["python", args.source / "convert_hf_to_gguf.py", folder, "--outtype", "f16",
                        "--outfile", original], check=True)
    for kind in TYPES:
        subprocess.run(["llama-quantize", original, args.out / f"wide-{kind}.gguf", kind], check=True)


if __name__ == "__main__":
    main()
