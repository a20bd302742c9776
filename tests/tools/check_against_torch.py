#!/usr/bin/env python3
"""Checks every row of a `quantloupe compare --csv` file against PyTorch in float64. Exits 1 if any differs."""
import argparse
import csv
import math
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from decoded_pairing import DecodedComparison
from gguf_pairing import GgufComparison
from metrics import PERCENTILES, derive
from pairing import Comparison, Measurement

TOLERANCE = 1e-6
FLOAT32_TOLERANCE = 2.0 ** -22  # a rounding each for the error, the interpolation and the printed digits
SAMPLED_ABOVE = 65536
# Signed sums cancel, so their own size says nothing about their accuracy.
SCALED_BY = {"sum_signed_error": "sum_abs_error", "mean_signed_error": "mae"}

Row = dict[str, str]


def deviation(cell: str, expected: float, scale: float) -> float:
    actual = float(cell or "nan")
    if actual == expected or math.isnan(actual) and math.isnan(expected):
        return 0.0
    relative = abs(actual - expected) / abs(scale) if scale else math.inf
    return math.inf if math.isnan(relative) else relative


def deviations(row: Row, measured: Measurement, exact: bool) -> Iterator[tuple[str, float, float]]:
    """Yields column, deviation and the deviation allowed."""
    expected = measured.metrics | derive(measured.metrics)
    for column, value in expected.items():
        if math.isnan(value) and not expected["reference_sum_squared"] * expected["candidate_sum_squared"]:
            continue  # 0/0 for a tensor of zeros is a matter of convention
        if column not in PERCENTILES:
            off = deviation(row[column], value, expected[SCALED_BY.get(column, column)])
            yield column, off, 0.0 if column == "elements" else TOLERANCE
            continue
        off = deviation(row[column + "_sampled"], value, value)
        if exact or expected["elements"] <= SAMPLED_ABOVE:
            yield column, off, FLOAT32_TOLERANCE
        else:
            yield column + " (sampled)", off, math.inf
    yield "quantized", float(row["quantized"] != str(measured.quantized)), 0.0
    if measured.code_shares is None:
        return
    cells = row["code_histogram"].split()
    if len(cells) != len(measured.code_shares):
        yield "code_histogram", math.inf, TOLERANCE
    elif cells:
        yield "code_histogram", max(deviation(*pair, 1) for pair in zip(cells, measured.code_shares)), TOLERANCE


def check_names(rows: list[Row], statuses: dict[str, str]) -> Iterator[str]:
    counts = Counter(row["parameter"] for row in rows)
    yield from (f"{name}: no row" for name in statuses if name not in counts)
    yield from (f"{name}: {count} rows" for name, count in counts.items() if count > 1)
    for row in rows:
        expected = statuses.get(row["parameter"], "no row")
        if row["status"] != expected:
            yield f"{row['parameter']}: status {row['status']}, expected {expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="a folder of safetensors")
    parser.add_argument("candidate", type=Path, help="a folder of safetensors, plain or GPTQ, or a Llama GGUF")
    parser.add_argument("csv", type=Path)
    parser.add_argument("--exact", action="store_true", help="the CSV was made with --exact")
    parser.add_argument("--label", help="the candidate's format_id, if the CSV holds several")
    parser.add_argument("--imatrix", type=Path, help="for a GGUF, the CSV's importance matrix in GGUF form")
    parser.add_argument("--decoded", type=Path, help="for any other format, its quantized weights as F32 safetensors")
    args = parser.parse_args()
    if args.imatrix and args.candidate.is_dir():
        parser.error("--imatrix needs a GGUF candidate")
    with args.csv.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if args.label in (None, row["format_id"])]
    comparison = (DecodedComparison(args.reference, args.candidate, args.decoded) if args.decoded
                  else Comparison(args.reference, args.candidate) if args.candidate.is_dir()
                  else GgufComparison(args.reference, args.candidate, args.imatrix))
    failures = list(check_names(rows, comparison.statuses()))
    paired = {row["parameter"]: row for row in rows if row["status"] == "ok" and row["parameter"] in comparison.pairs}
    worst: dict[str, tuple[float, str]] = {}
    for name, row in paired.items():
        for column, off, allowed in deviations(row, comparison.measure(name), args.exact):
            worst[column] = max(worst.get(column, (0.0, "")), (off, name if off else ""))
            if off > allowed:
                failures.append(f"{name}: {column} deviates by {off:.3g}")
    for column, (off, name) in worst.items():
        print(f"{column:26} {off:9.2e}  {name}".rstrip())
    for failure in failures:
        print(failure, file=sys.stderr)
    print(f"{len(rows)} rows, {len(paired)} compared, {len(failures)} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
