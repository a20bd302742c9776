"""Pairs a reference with a model of any format, given its producer's own decoding of the quantized weights."""
from pathlib import Path

from safetensors.torch import load_file

from checkpoints import load_tensors
from metrics import measure
from pairing import Measurement, statuses


class DecodedComparison:
    def __init__(self, reference: Path, candidate: Path, decoded: Path) -> None:
        self.reference, self.decoded = load_tensors(reference), load_file(decoded)
        layers = {name.removesuffix("weight") for name in self.decoded}
        self.candidate = self.decoded | {name: tensor for name, tensor in load_tensors(candidate).items()
                                         if name.endswith(".bias") or not name.startswith(tuple(layers))}
        self.pairs = {name: [name] for name in self.reference if name in self.candidate}

    def statuses(self) -> dict[str, str]:
        return statuses(self.reference, self.candidate, self.pairs)

    def measure(self, name: str) -> Measurement:
        return Measurement(measure(self.reference[name], self.candidate[name]), name in self.decoded, None)
