"""Writes the expected values beside a fixture's quantized model."""
import csv
import json
import math
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES
from decoding import PackedLayer, Reader, read_with_auto_round
from pairing import Comparison, Pairing

VOCABULARY = 64


def calibration() -> torch.Tensor:
    return torch.randint(VOCABULARY, (16, 32), generator=torch.Generator().manual_seed(0))


def write_expected(comparison: Pairing, folder: Path) -> None:
    rows = []
    for parameter in sorted(comparison.pairs):
        measured = comparison.measure(parameter)
        cells = {column: "" if math.isnan(value) else value for column, value in measured.metrics.items()}
        rows.append({"parameter": parameter, "quantized": measured.quantized, **cells,
                     "code_histogram": " ".join(map(repr, measured.code_shares or []))})
    with (folder / "expected.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_case(name: str, reference: str, producer: str, settings: object,
               reader: Reader = read_with_auto_round) -> None:
    folder = FIXTURES / name
    comparison = Comparison(FIXTURES / reference, folder / "model", reader)
    decoded = {key: reader(layer) for key, layer in comparison.candidate.items() if isinstance(layer, PackedLayer)}
    save_file(decoded, folder / "decoded.safetensors")
    write_expected(comparison, folder)
    case = {"reference": f"../{reference}", "made_with": f"{producer} {version(producer)}: {settings}"}
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")
