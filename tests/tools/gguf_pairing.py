"""Pairs a Hugging Face Llama with a GGUF of it, decoded by gguf-py, and measures each pair."""
import math
from pathlib import Path

import gguf
import numpy as np
import torch

from checkpoints import Tensors, load_tensors
from metrics import WEIGHTED, measure, weighted_error
from pairing import HEAD, Measurement, statuses

HEAD_COUNTS = {"attn_q": "llama.attention.head_count", "attn_k": "llama.attention.head_count_kv"}


def decode(tensor: gguf.ReaderTensor) -> torch.Tensor:
    return torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type))


def load_importance(path: Path) -> Tensors:
    """The mean squared activation of each input column, from an importance matrix in GGUF form."""
    entries = {tensor.name: decode(tensor).double().flatten() for tensor in gguf.GGUFReader(path).tensors}
    names = [name.removesuffix(".counts") for name in entries if name.endswith(".counts")]
    return {name: entries[name + ".in_sum2"] / entries[name + ".counts"] for name in names}


def q4_0_shares(tensor: gguf.ReaderTensor) -> list[float]:
    packed = tensor.data.reshape(-1, 18)[:, 2:].flatten()
    return (np.bincount(np.concatenate([packed & 15, packed >> 4]), minlength=16) / tensor.n_elements).tolist()


class GgufComparison:
    def __init__(self, reference: Path, candidate: Path, imatrix: Path | None = None) -> None:
        reader = gguf.GGUFReader(candidate)
        self.fields = reader.fields
        if self.fields["general.architecture"].contents() != "llama":
            raise ValueError(f"{candidate} is not of the llama architecture")
        self.reference, self.candidate = load_tensors(reference), {tensor.name: tensor for tensor in reader.tensors}
        self.importance = load_importance(imatrix) if imatrix else None
        if "output.weight" in self.candidate:
            self.reference.setdefault(HEAD, self.reference["model.embed_tokens.weight"])
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self.fields["llama.block_count"].contents())
        stored = {name: names.get_name(name, (".weight", ".bias")) for name in self.reference}
        self.pairs = {name: [member] for name, member in stored.items() if member in self.candidate}

    def statuses(self) -> dict[str, str]:
        return statuses(self.reference, self.candidate, self.pairs)

    def values(self, tensor: gguf.ReaderTensor) -> torch.Tensor:
        """A tensor with the rows of each head back in their first order."""
        values, key = decode(tensor), HEAD_COUNTS.get(tensor.name.split(".")[-2])
        if not key:
            return values
        return values.unflatten(0, (self.fields[key].contents(), -1, 2)).transpose(1, 2).reshape(values.shape)

    def measure(self, name: str) -> Measurement:
        tensor = self.candidate[self.pairs[name][0]]
        reference, candidate = self.reference[name], self.values(tensor)
        metrics = measure(reference, candidate)
        if self.importance is not None:
            importance = self.importance.get(tensor.name)
            metrics[WEIGHTED] = math.nan if importance is None else weighted_error(reference, candidate, importance)
        if tensor.tensor_type == gguf.GGMLQuantizationType.Q4_0:
            return Measurement(metrics, True, q4_0_shares(tensor))
        quantized = gguf.GGML_QUANT_SIZES[tensor.tensor_type][0] > 1
        return Measurement(metrics, quantized, None if quantized else [])
