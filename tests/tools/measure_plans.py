#!/usr/bin/env python3
"""Prints the KL divergence of llama.cpp's stock mixes, and of suggested plans of the same size, by llama-perplexity."""
import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from check_plan import PROGRAM

MIXES = ("Q3_K_M", "Q4_K_M")
CONTEXT = ["-c", "512", "--chunks", "8"]


def run(*words: object) -> str:
    done = subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an F16 GGUF")
    parser.add_argument("text", type=Path, help="to score with")
    parser.add_argument("imatrix", type=Path, help="without entries for the head and the embedding")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for quantloupe plan")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        logits, plan, result = (Path(scratch) / name for name in ("logits", "plan", "result.gguf"))
        run("llama-perplexity", "-m", args.model, "-f", args.text, *CONTEXT, "--kl-divergence-base", logits)

        def measure(recipe: str, imatrix: Path, *options: object) -> tuple[int, float]:
            run("llama-quantize", "--imatrix", imatrix, *options, args.model, result, recipe)
            text = run("llama-perplexity", "-m", result, *CONTEXT, "--kl-divergence-base", logits, "--kl-divergence")
            return result.stat().st_size, float(re.findall(r"Mean +KLD: *(\S+)", text)[0])

        for mix in MIXES:
            size, stock = measure(mix, args.imatrix)
            summary = run(PROGRAM, "plan", args.model, "--imatrix", args.imatrix, "--budget", f"{size}B", "--out", plan,
                          *args.options)
            own_size, own = measure(mix, plan.with_suffix(".imatrix.dat"), "--tensor-type-file", plan)
            estimate = re.findall(r"KL divergence (\S+),", summary)[0]
            print(f"{mix}: {size} bytes, KL {stock:.4f}; planned {own_size} bytes, KL {own:.4f} "
                  f"(estimated {estimate}), {stock / own:.2f} times lower", flush=True)


if __name__ == "__main__":
    main()
