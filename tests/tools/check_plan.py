#!/usr/bin/env python3
"""Exports a plan, runs its command with the real quantizer, and compares the result with the prediction.
auto-round is told to round plainly. Exits 1 if a type, the size or the error is off."""
import argparse
import csv
import math
import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build/quantloupe"
PLAIN_ROUNDING = " --iters 0 --disable_opt_rtn --disable_model_free"


def rows_of(*arguments: object) -> list[dict[str, str]]:
    """Status 1 is no failure here: a quantizer may drop a tensor that the reference has."""
    text = subprocess.run([PROGRAM, *map(str, arguments), "--csv", "-"], capture_output=True, text=True)
    if text.returncode not in (0, 1):
        sys.exit(text.stderr)
    return list(csv.DictReader(text.stdout.splitlines()))


def format_of(planned: str) -> set[str]:
    if planned in ("W16", "F16"):
        return {"bf16", "f16", "f32"}  # the last from auto-round on a processor without bf16
    bits, _, group = planned[1:].partition("G")
    packed = {f"{family}-int{bits}-{'g' + group if group else 'channel'}" for family in ("gptq", "awq", "ct")}
    return packed if planned.startswith("W") else {planned}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("folder", type=Path, help="an empty one, for the quantizer's output")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for quantloupe plan")
    args = parser.parse_args()
    reference = args.reference.absolute()
    os.chdir(args.folder)
    summary = subprocess.run([PROGRAM, "plan", reference, *args.options, "--out", "plan", "--csv", "plan.csv"],
                             check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    is_gguf = "llama-quantize" in summary[-1]
    command = summary[-1] + (PLAIN_ROUNDING if summary[-1].startswith("auto-round") else "")
    subprocess.run(command, shell=True, check=True, capture_output=True)
    files = [Path("planned.gguf")] if is_gguf else list(Path("planned").rglob("*.safetensors"))
    actual = {row["parameter"].removesuffix(".weight"): row for row in rows_of("compare", reference, files[0])}
    planned = list(csv.DictReader(Path("plan.csv").open()))
    wrong = [row["layer"] for row in planned if actual[row["layer"]]["storage_format"] not in format_of(row["type"])]
    pairs = [(float(row["relative_l2"]), actual[row["layer"]]) for row in planned if float(row["relative_l2"])]
    ratios = sorted(float(row["relative_l2"]) / predicted for predicted, row in pairs)
    total = math.sqrt(sum(float(row["sum_squared_error"]) for _, row in pairs)
                      / sum(predicted ** 2 * float(row["reference_sum_squared"]) for predicted, row in pairs))
    size = sum(file.stat().st_size for file in files) / int(summary[0].split("(")[1].split()[0])
    print(f"{len(wrong)} of {len(planned)} types wrong {wrong[:3]}; actual over predicted: size {size:.5f}, "
          f"error {total:.3f} (layers {ratios[0]:.3f} to {ratios[-1]:.3f}, median {ratios[len(ratios) // 2]:.3f})")
    return int(bool(wrong) or abs(size - 1) > 0.005 or abs(total - 1) > 0.1)


if __name__ == "__main__":
    sys.exit(main())
