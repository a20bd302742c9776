#!/usr/bin/env python3
"""Prints the tensor names, dtypes and shapes of a model and its quantization, with the latter's config."""
import argparse
from pathlib import Path

from safetensors import safe_open

from compact_json import dumps
from decoding import quantization_config


def headers(folder: Path) -> dict[str, dict[str, object]]:
    entries = {}
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, "pt") as file:
            for name in file.keys():
                tensor = file.get_slice(name)
                entries[name] = {"dtype": tensor.get_dtype(), "shape": tensor.get_shape()}
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original", type=Path)
    parser.add_argument("quantized", type=Path)
    args = parser.parse_args()
    print(dumps({"original": headers(args.original), "quantized": headers(args.quantized),
                 "quantization_config": quantization_config(args.quantized)}))


if __name__ == "__main__":
    main()
