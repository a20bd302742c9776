#!/usr/bin/env python3
"""Writes a tiny Llama, and its importance matrix, Q4_K_M and split by llama.cpp's own tools."""
import argparse
import random
import shutil
import string
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from checkpoints import save_model
from fixture_case import write_expected
from gguf_converter import GGUF_FIXTURES, convert
from make_originals import roughen

QUANTIZED = "llama-Q4_K_M.gguf"
UNKNOWN, CONTROL, BYTE, NORMAL = 2, 3, 6, 1
# Just enough of a SentencePiece vocabulary for llama-imatrix to read lower-case words.
TOKENS = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL, "<0x0A>": BYTE,
          **dict.fromkeys("\u2581." + string.ascii_lowercase, NORMAL)}


def add_vocabulary(writer: Any) -> None:
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(TOKENS))
    writer.add_token_scores([0.0] * len(TOKENS))
    writer.add_token_types(list(TOKENS.values()))


def run_tools(programs: Path, scratch: Path) -> None:
    """All paths are relative, because the tools record them in what they write."""
    (scratch / "text.txt").write_text("".join(random.Random(0).choices(string.ascii_lowercase + " ", k=400)))
    (scratch / "split").mkdir()
    imatrix = "llama-imatrix -m bf16.gguf -f text.txt -c 64 --chunks 4 -t 1"
    for command in (f"{imatrix} -o imatrix.gguf", f"{imatrix} -o imatrix.dat --output-format dat",
                    f"llama-quantize --imatrix imatrix.gguf bf16.gguf {QUANTIZED} Q4_K_M 1",
                    f"llama-gguf-split --split-max-tensors 4 {QUANTIZED} split/llama"):
        program, *arguments = command.split()
        subprocess.run([programs.resolve() / program, *arguments], cwd=scratch, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds convert_hf_to_gguf.py")
    parser.add_argument("programs", type=Path, help="the folder that holds llama-quantize")
    args = parser.parse_args()
    torch.manual_seed(0)
    original = GGUF_FIXTURES / "llama"
    save_model(roughen(LlamaForCausalLM(LlamaConfig(
        vocab_size=len(TOKENS), hidden_size=256, intermediate_size=256, num_hidden_layers=1, num_attention_heads=4,
        num_key_value_heads=2, max_position_embeddings=64, tie_word_embeddings=True))).bfloat16(), original)
    with tempfile.TemporaryDirectory() as scratch:
        convert(args.source, original, Path(scratch) / "bf16.gguf", "MOSTLY_BF16", add_vocabulary)
        run_tools(args.programs, Path(scratch))
        for kept in (QUANTIZED, "imatrix.gguf", "imatrix.dat"):
            shutil.copy(Path(scratch) / kept, GGUF_FIXTURES)
        shutil.rmtree(GGUF_FIXTURES / "split", ignore_errors=True)
        shutil.copytree(Path(scratch) / "split", GGUF_FIXTURES / "split")
    from gguf_pairing import GgufComparison  # only now, so that the converter has chosen which gguf-py is loaded
    write_expected(GgufComparison(original, GGUF_FIXTURES / QUANTIZED, GGUF_FIXTURES / "imatrix.gguf"), GGUF_FIXTURES)


if __name__ == "__main__":
    main()
