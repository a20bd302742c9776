"""Pairs the tensors of a reference and a candidate, and measures each pair."""
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from decoding import PackedLayer, Reader, load_weights, read_with_auto_round
from metrics import measure

HEAD = "lm_head.weight"
EMBEDDING = re.compile(r"(embed_tokens|wte)\.weight$")
CONV1D = re.compile(r"\.(c_attn|c_proj|c_fc)\.weight$")
FUSED_EXPERTS = re.compile(r"(.*\.experts)\.(gate_up|down)_proj")


@dataclass
class Measurement:
    metrics: dict[str, float]
    quantized: bool
    code_shares: list[float] | None  # empty for a plain tensor, None if not counted


class Pairing(Protocol):
    pairs: dict[str, list[str]]

    def statuses(self) -> dict[str, str]: ...

    def measure(self, name: str) -> Measurement: ...


def statuses(reference: Iterable[str], candidate: Iterable[str], pairs: dict[str, list[str]]) -> dict[str, str]:
    paired = {member for members in pairs.values() for member in members}
    return ({name: "ok" if name in pairs else "only-in-reference" for name in reference}
            | {name: "only-in-candidate" for name in candidate if name not in paired})


def unprefixed(name: str) -> str:
    return name.removeprefix("transformer.")


class Comparison:
    def __init__(self, reference: Path, candidate: Path, reader: Reader = read_with_auto_round) -> None:
        self.reference, self.candidate = load_weights(reference), load_weights(candidate)
        self.reader = reader
        self.has_conv1d = json.loads((reference / "config.json").read_text()).get("model_type") == "gpt2"
        if HEAD in self.candidate and HEAD not in self.reference:
            self.reference[HEAD] = next(weight for name, weight in self.reference.items() if EMBEDDING.search(name))
        stored = {unprefixed(name): name for name in self.candidate}
        # A reference name, and the candidate tensors whose rows make it up.
        self.pairs: dict[str, list[str]] = {}
        for name in self.reference:
            members = [unprefixed(name)] if unprefixed(name) in stored else self.expert_names(name)
            if members and all(member in stored for member in members):
                self.pairs[name] = [stored[member] for member in members]

    def expert_names(self, name: str) -> list[str]:
        fused = FUSED_EXPERTS.fullmatch(name)
        if not fused:
            return []
        experts = range(len(self.reference[name]))
        return [f"{fused[1]}.{expert}.{half}_proj.weight" for expert in experts for half in fused[2].split("_")]

    def statuses(self) -> dict[str, str]:
        return statuses(self.reference, self.candidate, self.pairs)

    def values(self, name: str, weight: torch.Tensor | PackedLayer) -> torch.Tensor:
        """A weight in the layout of an unquantized checkpoint."""
        if not isinstance(weight, PackedLayer):
            return weight
        return self.reader(weight).T if self.has_conv1d and CONV1D.search(name) else self.reader(weight)

    def measure(self, name: str) -> Measurement:
        reference = self.values(name, self.reference[name])
        members = [self.candidate[member] for member in self.pairs[name]]
        pieces = [self.values(name, member) for member in members]
        candidate = pieces[0] if len(pieces) == 1 else torch.cat(pieces).view(reference.shape)
        shares = [member.code_shares() for member in members if isinstance(member, PackedLayer)]
        mean_shares = np.mean(shares, axis=0).tolist() if shares else []
        return Measurement(measure(reference, candidate), bool(shares), mean_shares)
