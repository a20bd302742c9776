"""Writes a producer's own dequantization beside a fixture's quantized model."""
import json

import torch
from safetensors.torch import save_file

from checkpoints import FIXTURES, load_tensors

PLAUSIBLE_RELATIVE_L2 = 0.7


def write_decoded_case(name: str, reference: str, made_with: str, decoded: dict[str, torch.Tensor],
                       tolerance: float = 0.0, check_reference: bool = True) -> None:
    """`tolerance` is the allowed difference as a share of a tensor's largest magnitude; 0 asks for equal values."""
    originals = load_tensors(FIXTURES / reference) if check_reference else {}
    assert decoded, f"{name}: nothing was decoded"
    for key, weight in decoded.items():
        # A cast here would hide a dequantizer that rounded to 16 bits.
        assert weight.dtype == torch.float32, f"{name}: {key} is {weight.dtype}"
        if key in originals:
            original = originals[key].float()
            assert weight.shape == original.shape, f"{name}: {key} is {weight.shape}, not {original.shape}"
            error = (weight - original).norm() / original.norm()
            assert error < PLAUSIBLE_RELATIVE_L2, f"{name}: {key} has a relative L2 of {error:.3f}"
    folder = FIXTURES / name
    save_file({key: weight.detach().contiguous() for key, weight in decoded.items()}, folder / "decoded.safetensors")
    case = {"reference": f"../{reference}", "made_with": made_with, "tolerance": tolerance}
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")
