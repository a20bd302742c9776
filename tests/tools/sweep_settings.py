#!/usr/bin/env python3
"""Changes one config or metadata value at a time, and holds `quantloupe check` against the real loaders.

usage: sweep_settings.py QUANTLOUPE PROGRAMS [--seed N] [--only folders|ggufs] [--model FOLDER GGUF] [NAME...]
An error is right if transformers or llama.cpp then refuses the model or computes other logits, and wrong otherwise.
The models are the cases of tests/fixtures/forward, or one real model and its GGUF.
Prints each disagreement, and a tally.
"""
import argparse
import collections
import json
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

CASES = Path(__file__).resolve().parents[1] / "fixtures/forward"
LETTERS = "abcdefghijklmnopqrstuvwxyz"
TEXT = "It's 2024: naïve   cafés sold 1234567 teas.\n\n\tdef f(x): return x**2  # 你好"
REMOVED = "(removed)"
OTHER_WORDS = [["silu", "gelu", "relu"], ["gelu_new", "silu"], ["gelu_pytorch_tanh", "silu"],
               ["linear", "yarn", "default"], ["full_attention", "sliding_attention"], ["sigmoid", "softmax"],
               ["smollm", "llama-bpe", "qwen2"]]
# These choose the program that runs, and are no value of the model.
NOT_SWEPT = {"model_type", "architectures", "general.architecture", "vision_config", "audio_config",
             "added_tokens_decoder"}

Logits = np.ndarray | None  # None if the loader refuses the model
Keys = dict[str, tuple[Any, list[gguf.GGUFValueType]]]


def changed(value: Any, rng: random.Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice([other for other in (2 * value, value // 2, value + 1) if other != value])
    if isinstance(value, float):
        return value * rng.choice([0.5, 2.0, 10.0]) if value else 0.5
    if isinstance(value, list) and value:
        index = rng.randrange(len(value))
        item = changed(value[index], rng)
        return REMOVED if item is REMOVED else value[:index] + [item] + value[index + 1:]
    words = next((words for words in OTHER_WORDS if value in words), [])
    return rng.choice([word for word in words if word != value] or [REMOVED])


def changes_of(value: Any, rng: random.Random) -> list[Any]:
    """Another value, and for every third key its removal too."""
    other = changed(value, rng)
    return [other, REMOVED] if other is not REMOVED and rng.random() < 1 / 3 else [other]


def leaves(config: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and key not in NOT_SWEPT:
            yield from leaves(value, path + (key,))
        elif value is not None and key not in NOT_SWEPT:
            yield path + (key,), value


def with_value(config: dict[str, Any], path: tuple[str, ...], value: Any) -> dict[str, Any]:
    inner = with_value(config[path[0]], path[1:], value) if len(path) > 1 else value
    return {key: own for key, own in {**config, path[0]: inner}.items() if own is not REMOVED}


def transformers_logits(folder: Path) -> Logits:
    import torch
    import transformers
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    try:
        named = json.loads((folder / "config.json").read_text())["architectures"][0]
        model = getattr(transformers, named).from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", experts_implementation="eager")
        ids = list(range(3, 40))
        if (folder / "tokenizer.json").exists():
            ids = transformers.AutoTokenizer.from_pretrained(folder)(TEXT).input_ids
        with torch.no_grad():
            return model(torch.tensor([ids]), use_cache=False).logits.numpy()
    except Exception:  # whatever it raises, it has refused the model
        return None


def llama_cpp_logits(path: Path, programs: Path, text: str) -> Logits:
    folder = path.parent / "logits"
    shutil.rmtree(folder, ignore_errors=True)
    run = subprocess.run([programs / "llama-debug", "-m", path, "-p", text, "-t", "1", "-c", "256", "--no-warmup",
                          "-fit", "off", "--save-logits", "--logits-output-dir", folder],
                         capture_output=True, timeout=60)
    saved = [file for file in folder.glob("*.bin") if "tokens" not in file.name]
    return np.fromfile(saved[0], np.float32) if run.returncode == 0 and saved else None


def read_keys(reader: gguf.GGUFReader) -> Keys:
    """A fixture has no vocabulary, and gets one of letters."""
    keys = {key: (field.contents(), field.types) for key, field in reader.fields.items() if not key.startswith("GGUF.")}
    if "tokenizer.ggml.tokens" in keys:
        return keys
    rows = int(next(tensor for tensor in reader.tensors if tensor.name == "token_embd.weight").shape[1])
    tokens = ["<unk>", "<s>", "</s>", "▁", "<0x0A>", *LETTERS]
    tokens += [f"[PAD{index}]" for index in range(len(tokens), rows)]
    kind = gguf.GGUFValueType
    return keys | {"tokenizer.ggml.model": ("llama", [kind.STRING]),
                   "tokenizer.ggml.tokens": (tokens, [kind.ARRAY, kind.STRING]),
                   "tokenizer.ggml.add_bos_token": (True, [kind.BOOL]),
                   "tokenizer.ggml.bos_token_id": (1, [kind.UINT32])}


def write_gguf(path: Path, reader: gguf.GGUFReader, keys: Keys) -> Path:
    writer = gguf.GGUFWriter(path, keys["general.architecture"][0])
    for key, (value, types) in keys.items():
        if key != "general.architecture" and value is not REMOVED:
            writer.add_key_value(key, value, types[0], types[-1] if len(types) > 1 else None)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class Sweep:
    def __init__(self, program: Path, programs: Path, seed: int) -> None:
        self.program, self.programs, self.seed = program, programs, seed
        self.tally: collections.Counter[str] = collections.Counter()

    def judge(self, title: str, model: Path, reference: Path, sound: np.ndarray,
              logits_of: Callable[[Path], Logits]) -> None:
        logits = logits_of(model)
        effect = "refused"
        if logits is not None:
            effect = "unchanged" if np.array_equal(logits, sound) else "changed"
        run = subprocess.run([self.program, "check", model, "--reference", reference, "--no-cache", "--findings", "-"],
                             capture_output=True, text=True)
        findings = json.loads(run.stdout)["models"][0]["findings"] if run.stdout else []
        has_error = run.returncode in (1, 2)
        outcome = "agreed" if has_error == (effect != "unchanged") else "false alarm" if has_error else "missed"
        self.tally[f"{outcome} ({effect})"] += 1
        if outcome != "agreed":
            print(f"{outcome}: {title}: {effect}; {[(own['severity'], own['code']) for own in findings]}", flush=True)

    def of_folder(self, name: str, original: Path, work: Path) -> None:
        rng = random.Random(f"{self.seed} {name}")
        model = shutil.copytree(original, work / "model")
        sound = transformers_logits(model)
        if sound is None:
            print(f"transformers does not run {name}")
            return
        for file in (model / "config.json", model / "tokenizer_config.json"):
            config = json.loads(file.read_text()) if file.exists() else {}
            for path, value in leaves(config):
                for other in changes_of(value, rng):
                    file.write_text(json.dumps(with_value(config, path, other)))
                    title = f"{name}: {'.'.join(path)} {value!r:.40} -> {other!r:.40}"
                    self.judge(title, model, original, sound, transformers_logits)
            if config:
                file.write_text(json.dumps(config))

    def of_gguf(self, name: str, original: Path, converted: Path, work: Path) -> None:
        rng = random.Random(f"{self.seed} {name}")
        reader = gguf.GGUFReader(converted)
        keys = read_keys(reader)
        has_tokenizer = (original / "tokenizer.json").exists()

        def logits_of(path: Path) -> Logits:
            return llama_cpp_logits(path, self.programs, TEXT if has_tokenizer else (LETTERS * 2)[:38])

        whole = write_gguf(work / "sound.gguf", reader, keys)
        sound = logits_of(whole)
        if sound is None or not np.isfinite(sound).all():
            print(f"llama.cpp does not run {name}")
            return
        for key, (value, types) in keys.items():
            if key in NOT_SWEPT or (isinstance(value, list) and key.startswith("tokenizer.")):
                continue
            reference = whole if key.startswith("tokenizer.") and not has_tokenizer else original
            for other in changes_of(value, rng):
                model = write_gguf(work / "model.gguf", reader, keys | {key: (other, types)})
                self.judge(f"{name}: {key} {value!r:.40} -> {other!r:.40}", model, reference, sound, logits_of)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("programs", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["folders", "ggufs"])
    parser.add_argument("--model", type=Path, nargs=2)
    args = parser.parse_intermixed_args()
    names = args.names or sorted(case.name for case in CASES.iterdir() if case.is_dir())
    models = {name: (CASES / name / "rounded", CASES / name / "rounded.gguf") for name in names}
    sweep = Sweep(args.program.resolve(), args.programs, args.seed)
    for name, (folder, converted) in ({args.model[0].name: args.model} if args.model else models).items():
        with tempfile.TemporaryDirectory() as work:
            if args.only != "ggufs":
                sweep.of_folder(name, folder, Path(work))
            if args.only != "folders" and converted.exists():
                sweep.of_gguf(name, folder, converted, Path(work))
    print(dict(sorted(sweep.tally.items())))


if __name__ == "__main__":
    main()
