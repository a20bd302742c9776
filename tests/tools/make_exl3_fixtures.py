#!/usr/bin/env python3
"""Writes EXL3 layers of random bits and decodes them with NumPy, because exllamav3 needs CUDA to do either."""
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES, Tensors
from decoded_case import write_decoded_case

RUN = 128
MULTIPLIERS = {"mcg": 0xCBAC1FED, "mul1": 0x83DCD12D}
CODEBOOK_SUMS = {"3inst": 13.79150390625, "mcg": -2.419921875, "mul1": -126.55587005615234}

Arrays = dict[str, np.ndarray]


@dataclass
class Layer:
    outputs: int
    inputs: int
    bits: float
    codebook: str
    packed_signs: bool = False
    bias: bool = False


WHOLE = {
    "model.layers.0.self_attn.q_proj": Layer(130, 24, 1, "3inst"),
    "model.layers.0.self_attn.k_proj": Layer(20, 140, 2, "mcg"),
    "model.layers.0.self_attn.v_proj": Layer(20, 100, 3, "mul1", bias=True),
    "model.layers.0.self_attn.o_proj": Layer(24, 40, 4, "3inst", packed_signs=True),
    "model.layers.0.mlp.gate_proj": Layer(128, 8, 5, "mcg"),
    "model.layers.0.mlp.up_proj": Layer(8, 128, 7, "mul1"),
    "model.layers.0.mlp.down_proj": Layer(17, 33, 8, "3inst"),
    "lm_head": Layer(40, 24, 6, "mul1")}
HALF = {
    "model.layers.0.mlp.gate_proj": Layer(130, 8, 1.5, "mul1"),
    "model.layers.0.mlp.up_proj": Layer(20, 40, 2.5, "mul1"),
    "model.layers.0.mlp.down_proj": Layer(8, 130, 3.5, "mul1")}


def codebook(name: str) -> np.ndarray:
    states = np.arange(1 << 16, dtype="<u4")
    mixed = states * 89226354 + 64248484 if name == "3inst" else states * MULTIPLIERS[name]
    if name == "mul1":
        exact = (1024 + mixed.view(np.uint8).reshape(-1, 4).sum(1)) * 0.00676727294921875 - 10.3828125
    else:
        exact = (mixed & 0x8FFF8FFF ^ 0x3B603B60).view("<f2").reshape(-1, 2).sum(1, dtype=np.float64)
    values = exact.astype(np.float16).astype(np.float64)
    assert values.sum() == CODEBOOK_SUMS[name]
    return values


def window_states(trellis: np.ndarray) -> np.ndarray:
    """The 16 bits that end at each value, read one by one from the tile's circular string."""
    bits = np.unpackbits(trellis.view("<u4").astype(">u4").view(np.uint8), axis=-1)
    # Rounding down gives a half-integer rate its alternating steps, the shorter one first.
    ends = np.arange(1, 257) * bits.shape[-1] // 256
    return bits[..., ends[:, None] + np.arange(-16, 0)] @ (1 << np.arange(15, -1, -1))


def tile_positions() -> np.ndarray:
    """Where each value of the string lies in its tile, as 16 * input + output."""
    t = np.arange(256)
    return 16 * (2 * (t >> 3 & 3) + (t & 1) + 8 * (t >> 1 & 1)) + (t >> 5) + 8 * (t >> 2 & 1)


def hadamard(size: int) -> np.ndarray:
    index = np.arange(RUN)
    return np.kron(np.eye(size // RUN), (-1.0) ** np.bitwise_count(index[:, None] & index) / np.sqrt(RUN))


def scales(stored: Arrays, name: str) -> np.ndarray:
    if name in stored:
        return 1 - 2.0 * np.unpackbits(stored[name].view(np.uint8), bitorder="little")
    return stored[name + "h"].astype(np.float64)


def decode(stored: Arrays) -> np.ndarray:
    """The padded [outputs, inputs] weight in float64."""
    values = codebook(next((name for name in MULTIPLIERS if name in stored), "3inst"))[window_states(stored["trellis"])]
    inputs, outputs = (16 * tiles for tiles in values.shape[:2])
    tiles = values[..., tile_positions().argsort()].reshape(inputs // 16, outputs // 16, 16, 16)
    mixed = tiles.transpose(1, 3, 0, 2).reshape(outputs, inputs)
    return scales(stored, "sv")[:, None] * (hadamard(outputs) @ mixed @ hadamard(inputs)) * scales(stored, "su")


def random_layer(layer: Layer, random: np.random.Generator) -> Arrays:
    def words(*shape: int) -> np.ndarray:
        return random.integers(-1 << 15, 1 << 15, shape, dtype=np.int16)

    def signed_scales(count: int, size: float) -> np.ndarray:
        return (random.choice([-size, size], count) * random.lognormal(0, 0.4, count)).astype(np.float16)

    outputs, inputs = (count + -count % RUN for count in (layer.outputs, layer.inputs))
    stored = {"trellis": words(inputs // 16, outputs // 16, int(16 * layer.bits))}
    if layer.packed_signs:
        stored |= {"su": words(inputs // 16), "sv": words(outputs // 16)}
    else:
        stored |= {"suh": signed_scales(inputs, 0.02), "svh": signed_scales(outputs, 1)}
        stored["svh"][layer.outputs:] = 0
    if layer.codebook in MULTIPLIERS:
        stored[layer.codebook] = np.array(MULTIPLIERS[layer.codebook], np.uint32).view(np.int32)
    if layer.bias:
        # 64ths are exact in both F16 and the reference's BF16.
        stored["bias"] = np.pad(random.integers(-99, 99, layer.outputs) / 64, (0, outputs - layer.outputs)).astype("f2")
    return stored


def save(folder: Path, tensors: Tensors) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors")


def make_case(name: str, layers: dict[str, Layer], labels: dict[str, float | str]) -> None:
    random = np.random.default_rng(0)
    norm = torch.from_numpy(random.normal(1, 0.1, 24)).bfloat16()
    reference, model, decoded = {"model.norm.weight": norm}, {"model.norm.weight": norm.half()}, {}
    for key, layer in layers.items():
        stored = random_layer(layer, random)
        model |= {f"{key}.{suffix}": torch.from_numpy(array) for suffix, array in stored.items()}
        decoded[f"{key}.weight"] = torch.from_numpy(decode(stored)[:layer.outputs, :layer.inputs]).float().contiguous()
        reference[f"{key}.weight"] = decoded[f"{key}.weight"].bfloat16()
        if layer.bias:
            reference[f"{key}.bias"] = model[f"{key}.bias"][:layer.outputs].bfloat16()
    save(FIXTURES / f"{name}-original", reference)
    save(FIXTURES / name / "model", model)
    config = {"quantization_config": {"quant_method": "exl3", "version": "1.7.4", **labels}}
    (FIXTURES / name / "model" / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    made_with = ("not by exllamav3, which needs CUDA: random bits in its layout, decoded in float64 by an independent "
                 "NumPy decoder; the reference is their BF16 rounding")
    write_decoded_case(name, f"{name}-original", made_with, decoded, 2e-6)


def main() -> None:
    make_case("exl3", WHOLE, {"bits": 4.0, "head_bits": 6, "codebook": "mul1"})
    make_case("exl3-half", HALF, {"bits": 2.5, "head_bits": 16, "codebook": "mul1"})


if __name__ == "__main__":
    main()
