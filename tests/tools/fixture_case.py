"""Writes the expected values beside a fixture's quantized model."""
import csv
import json
from importlib.metadata import version

import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES
from decoding import PackedLayer, Reader, read_with_auto_round
from pairing import Comparison

VOCABULARY = 64


def calibration() -> torch.Tensor:
    return torch.randint(VOCABULARY, (16, 32), generator=torch.Generator().manual_seed(0))


def write_case(name: str, reference: str, producer: str, settings: object,
               reader: Reader = read_with_auto_round) -> None:
    folder = FIXTURES / name
    comparison = Comparison(FIXTURES / reference, folder / "model", reader)
    decoded = {key: reader(layer) for key, layer in comparison.candidate.items() if isinstance(layer, PackedLayer)}
    save_file(decoded, folder / "decoded.safetensors")
    rows = []
    for parameter in sorted(comparison.pairs):
        measured = comparison.measure(parameter)
        rows.append({"parameter": parameter, "quantized": bool(measured.code_shares), **measured.metrics,
                     "code_histogram": " ".join(map(repr, measured.code_shares))})
    with (folder / "expected.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    case = {"reference": f"../{reference}", "made_with": f"{producer} {version(producer)}: {settings}"}
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")
