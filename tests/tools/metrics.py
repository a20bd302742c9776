"""The error metrics of one tensor, in float64."""
import numpy as np
import torch

PERCENTILES = {"abs_error_p50": 0.5, "abs_error_p95": 0.95, "abs_error_p99": 0.99, "abs_error_p999": 0.999}
WEIGHTED = "weighted_relative_squared_error"


def measure(reference: torch.Tensor, candidate: torch.Tensor) -> dict[str, float]:
    """The sums, the maximum and exact percentiles, by CSV column."""
    if reference.shape != candidate.shape:
        raise ValueError(f"shapes differ: {reference.shape} and {candidate.shape}")
    r, c = reference.double().flatten(), candidate.double().flatten()
    error = c - r
    magnitude = error.abs()
    # torch.quantile refuses more than 16 million values.
    percentiles = np.quantile(magnitude.numpy(), list(PERCENTILES.values()))
    return {
        "elements": error.numel(),
        "sum_abs_error": magnitude.sum().item(),
        "sum_squared_error": (error * error).sum().item(),
        "sum_signed_error": error.sum().item(),
        "reference_sum_squared": (r * r).sum().item(),
        "candidate_sum_squared": (c * c).sum().item(),
        "dot_product": (r * c).sum().item(),
        "max_abs_error": magnitude.max().item(),
        **dict(zip(PERCENTILES, percentiles.tolist())),
    }


def weighted_error(reference: torch.Tensor, candidate: torch.Tensor, importance: torch.Tensor) -> float:
    """Squared error over squared reference, with each input column weighted by its importance."""
    r, c = reference.double(), candidate.double()
    return ((importance * (c - r) ** 2).sum() / (importance * r ** 2).sum()).item()


def derive(sums: dict[str, float]) -> dict[str, float]:
    """The metrics that are formulas over the sums. One that is undefined is NaN."""
    count, noise, signal = (np.float64(sums[key]) for key in ("elements", "sum_squared_error", "reference_sum_squared"))
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "mae": sums["sum_abs_error"] / count,
            "rmse": np.sqrt(noise / count),
            "mean_signed_error": sums["sum_signed_error"] / count,
            "relative_l2": np.sqrt(noise / signal),
            "cosine_similarity": sums["dot_product"] / np.sqrt(signal * sums["candidate_sum_squared"]),
            "snr_db": 10 * np.log10(signal / noise) if noise else np.inf,
        }
