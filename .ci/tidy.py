#!/usr/bin/env python3
"""Runs clang-tidy on every source that has not passed before in its present form.

usage: tidy.py BUILD_DIR
A pass is remembered in the user's cache, under a hash of the source, the project headers that it includes and the
configuration.
"""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quantloupe-tidy"
TIDY = "clang-tidy-22"


def with_headers(source: Path, found: set[Path]) -> set[Path]:
    if source.is_file() and source not in found:
        found.add(source)
        for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
            with_headers(ROOT / name, found)
    return found


def stamp_of(source: Path) -> Path:
    inputs = with_headers(source, set()) | {ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy", Path(__file__).resolve()}
    return PASSED / hashlib.sha256(b"".join(path.read_bytes() for path in sorted(inputs))).hexdigest()


@functools.cache
def gcc_folder(compiler: str) -> Path:
    """By itself, clang would take the standard library of the system's older GCC."""
    return Path(subprocess.check_output([compiler, "-print-libgcc-file-name"], text=True).strip()).resolve().parent


def flags_of(command: str) -> list[str]:
    """Keeps what decides how the code parses. clang cannot read g++'s precompiled headers."""
    words = shlex.split(command)
    kept = [word for word in words if word.startswith(("-D", "-I", "-std"))]
    kept += [f"-isystem{folder}" for flag, folder in zip(words, words[1:]) if flag == "-isystem"]
    return kept + ["-fPIC", f"--gcc-install-dir={gcc_folder(words[0])}", "-DHWY_COMPILE_ONLY_STATIC"]


def check(entry: dict[str, str]) -> bool:
    source = Path(entry["file"])
    stamp = stamp_of(source)
    if stamp.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", source, "--", *flags_of(entry["command"])], capture_output=True, text=True)
    if run.returncode == 0:
        stamp.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = [entry for entry in json.loads((build / "compile_commands.json").read_text())
               if not Path(entry["file"]).is_relative_to(build)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, entries))) else 1


if __name__ == "__main__":
    sys.exit(main())
