#!/usr/bin/env python3
"""Writes a GGUF with tensors of every storage type, and the values that ggml decodes from them."""
import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from ggml_types import StorageType, load_library
from gguf_converter import GGUF_FIXTURES, import_from

TYPES = """F32 F16 BF16 F64 I8 I16 I32 I64 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K IQ2_XXS IQ2_XS
    IQ2_S IQ3_XXS IQ3_S IQ1_S IQ1_M IQ4_NL IQ4_XS TQ1_0 TQ2_0 MXFP4 NVFP4 Q1_0 Q2_0""".split()
ROWS, COLUMNS = 3, 512
# The integers reach into their top bytes.
DEVIATIONS = {"I8": 2.0 ** 4, "I16": 2.0 ** 12, "I32": 2.0 ** 28, "I64": 2.0 ** 60}
PEAK_RANGE = 2.0 ** 8  # of a random block, either side of 1, so that no block hides another in a sum


def random_block(kind: StorageType, random: np.random.Generator) -> np.ndarray:
    """Drawing until the values are moderate gives finite scales without knowing where a type keeps them."""
    while True:
        block = random.integers(256, size=kind.traits.block_bytes, dtype=np.uint8)
        if kind.name == "NVFP4":
            block[:4] %= 0x7F  # its scales have no sign, and 0x7F is NaN
        if kind.name == "TQ2_0":
            block[:64] ^= block[:64] & block[:64] >> 1 & 0x55  # there is no code 3
        if 1 / PEAK_RANGE < np.abs(kind.decode(block[None])).max() < PEAK_RANGE:
            return block


def tensors_of(kind: StorageType, random_rows: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(kind.number)
    values = random.normal(0, DEVIATIONS.get(kind.name, 0.05), (ROWS, COLUMNS)).astype(np.float32)
    tensors = {kind.name: kind.encode(values, random.uniform(0.5, 2, COLUMNS).astype(np.float32))}
    if kind.traits.block_values > 1:
        blocks = [random_block(kind, random) for _ in range(random_rows * COLUMNS // kind.traits.block_values)]
        tensors[kind.name + ".random"] = np.stack(blocks).reshape(random_rows, -1)
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="llama.cpp's source tree")
    parser.add_argument("library", type=Path, help="libggml-base.so, built from it")
    parser.add_argument("--out", type=Path, default=GGUF_FIXTURES)
    parser.add_argument("--random-rows", type=int, default=2, help="it takes hundreds to reach every IQ grid entry")
    args = parser.parse_args()
    gguf, library = import_from(args.source, "gguf"), load_library(args.library)
    writer = gguf.GGUFWriter(args.out / "types.gguf", "types")
    decoded = {}
    for number in (gguf.GGMLQuantizationType[name] for name in TYPES):
        kind = StorageType(library, number.name, number)
        for name, data in tensors_of(kind, args.random_rows).items():
            writer.add_tensor(name, data, raw_dtype=number)
            decoded[name] = kind.decode(data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    save_file(decoded, args.out / "types-decoded.safetensors")


if __name__ == "__main__":
    main()
