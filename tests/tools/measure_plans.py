#!/usr/bin/env python3
"""Prints the KL divergence of llama.cpp's stock mixes, and of suggested and random plans of the same size."""
import argparse
import random
import re
import subprocess
import tempfile
from pathlib import Path

from check_plan import rows_of

MIXES = ("Q3_K_M", "Q4_K_M")
RANDOM_TYPES = ("Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_0")
RANDOM_PLANS = 3
CONTEXT = ["-c", "256", "--chunks", "16"]

Choices = dict[str, dict[str, int]]


def run(*words: object) -> str:
    done = subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def random_plan(choices: Choices, budget: int, rng: random.Random) -> str:
    """Draws a type for every layer, then draws single layers again for as long as that comes closer to the budget."""
    plan = {layer: rng.choice(sorted(types)) for layer, types in choices.items()}
    excess = sum(choices[layer][kind] for layer, kind in plan.items()) - budget
    for layer in rng.choices(sorted(plan), k=100 * len(plan)):
        kind = rng.choice(sorted(choices[layer]))
        changed = excess + choices[layer][kind] - choices[layer][plan[layer]]
        if abs(changed) < abs(excess):
            plan[layer], excess = kind, changed
    return "".join(f"^{re.escape(layer)}\\.weight$={kind}\n" for layer, kind in plan.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an F16 GGUF of a dense model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--imatrix", type=Path, help="for the plan and for every quantization")
    args = parser.parse_args()
    importance = ["--imatrix", args.imatrix] if args.imatrix else []
    choices: Choices = {}
    for kind in RANDOM_TYPES:
        for row in rows_of("plan", args.model, "--start", kind):
            choices.setdefault(row["layer"], {})[row["type"]] = int(row["bytes"])
    with tempfile.TemporaryDirectory() as scratch:
        logits, plan, result = (Path(scratch) / name for name in ("logits", "plan", "result.gguf"))
        run("llama-perplexity", "-m", args.model, "-f", args.text, *CONTEXT, "--kl-divergence-base", logits)

        def measure(name: str, recipe: str, *options: object) -> int:
            run("llama-quantize", *importance, *options, args.model, result, recipe)
            text = run("llama-perplexity", "-m", result, *CONTEXT, "--kl-divergence-base", logits, "--kl-divergence")
            print(name, result.stat().st_size, re.findall(r"Mean +KLD: *(.*)", text)[0], flush=True)
            return result.stat().st_size

        for mix in MIXES:
            size = measure(mix, mix)
            budget = sum(int(row["bytes"]) for row in
                         rows_of("plan", args.model, *importance, "--budget", f"{size}B", "--out", plan))
            measure("  suggested", "Q8_0", "--tensor-type-file", plan)
            for seed in range(0 if args.imatrix else RANDOM_PLANS):
                plan.write_text(random_plan(choices, budget, random.Random(seed)))
                measure("  random", "Q8_0", "--tensor-type-file", plan)


if __name__ == "__main__":
    main()
