"""Runs the real auto-round and keeps the files that describe weights."""
import copy
import tempfile
from pathlib import Path
from typing import Any

import torch
from auto_round import AutoRound
from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from checkpoints import keep_weights


def quantize(original: Path, out: Path, calibration: torch.Tensor, export: str = "auto_round", **options: Any) -> None:
    """Quantizes a saved model, calibrating on token ids [samples, length]. Options go to AutoRound."""
    model = AutoModelForCausalLM.from_pretrained(original, dtype="auto")
    # auto-round insists on a tokenizer, although it is handed token ids.
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.WordLevel({"?": 0}, unk_token="?")))
    samples, length = calibration.shape
    rounder = AutoRound(model, tokenizer, dataset=list(calibration.split(1)), nsamples=samples, seqlen=length,
                        device_map="cpu", enable_torch_compile=False, seed=0, **copy.deepcopy(options))
    with tempfile.TemporaryDirectory() as scratch:
        rounder.quantize_and_save(scratch, format=export)
        # It may save into a subfolder named after the scheme.
        keep_weights(next(Path(scratch).rglob("config.json")).parent, out)
