#!/usr/bin/env python3
"""Writes a tensor of every plain dtype that torch can store in safetensors, and torch's float32 of each."""
import math

import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES

FP8 = {"F8_E4M3": torch.float8_e4m3fn, "F8_E5M2": torch.float8_e5m2, "F8_E8M0": torch.float8_e8m0fnu,
       "F8_E4M3FNUZ": torch.float8_e4m3fnuz, "F8_E5M2FNUZ": torch.float8_e5m2fnuz}
FLOATS = {"F16": torch.float16, "BF16": torch.bfloat16, "F32": torch.float32, "F64": torch.float64}
INTEGERS = {"I8": torch.int8, "I16": torch.int16, "I32": torch.int32, "I64": torch.int64,
            "U8": torch.uint8, "U16": torch.uint16, "U32": torch.uint32, "U64": torch.uint64}


def floats(dtype: torch.dtype) -> torch.Tensor:
    limits = torch.finfo(dtype)
    smallest = limits.tiny * limits.eps
    # The last three overflow, go subnormal or tie when float64 is narrowed.
    values = [0, smallest, 3 * smallest, limits.tiny - smallest, limits.tiny, 1, 1 + limits.eps, math.pi, limits.max,
              math.inf, math.nan, 1e39, 1e-40, 1 + 2 ** -24]
    specials = torch.tensor(values, dtype=torch.float64)
    # An odd length leaves a tail for any vector width.
    return torch.cat([specials, -specials, torch.randn(39, dtype=torch.float64)]).to(dtype)


def integers(dtype: torch.dtype) -> torch.Tensor:
    limits = torch.iinfo(dtype)
    # From 2^24 + 1 on, float32 has to round.
    values = [limits.min, limits.min + 1, -1, 0, 1, 100, 2 ** 24 + 1, 2 ** 24 + 3, limits.max // 2 + 1, limits.max]
    return torch.tensor([value for value in values if limits.min <= value <= limits.max], dtype=dtype)


def main() -> None:
    torch.manual_seed(0)
    tensors = {name: torch.arange(256).to(torch.uint8).view(dtype) for name, dtype in FP8.items()}
    tensors |= {name: floats(dtype) for name, dtype in FLOATS.items()}
    tensors |= {name: integers(dtype) for name, dtype in INTEGERS.items()}
    tensors["BOOL"] = torch.tensor([False, True, True, False, True])
    save_file(tensors, FIXTURES / "dtypes.safetensors")
    save_file({name: tensor.float() for name, tensor in tensors.items()}, FIXTURES / "dtypes-decoded.safetensors")


if __name__ == "__main__":
    main()
