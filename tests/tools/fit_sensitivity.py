#!/usr/bin/env python3
"""Writes resources/planner/sensitivity.json: the KL divergence that a unit of relative squared error causes, by kind
of layer and by depth, in a model of the Llama family."""
import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from checkpoints import REPOSITORY
from compact_json import dumps

ROLES = {"attn_q": "self_attn.q_proj", "attn_k": "self_attn.k_proj", "attn_v": "self_attn.v_proj",
         "attn_output": "self_attn.o_proj", "ffn_gate": "mlp.gate_proj", "ffn_up": "mlp.up_proj",
         "ffn_down": "mlp.down_proj"}
SAMPLES, LENGTH, GROUP = 8, 256, 32


def rounded(weight: torch.Tensor) -> torch.Tensor:
    """To 4 bits, as Q4_0 does."""
    groups = weight.reshape(-1, GROUP)
    scale = groups.gather(1, groups.abs().argmax(1, keepdim=True)) / -8
    return ((groups / scale).nan_to_num().round().clamp(-8, 7) * scale).reshape(weight.shape)


def depth_bins(blocks: int) -> list[list[int]]:
    """The first block, three equal parts of those between, and the last."""
    inner = range(1, blocks - 1)
    return [[0], *([block for block in inner if (block - 1) * 3 // len(inner) == third] for third in range(3)),
            [blocks - 1]]


class Probe:
    def __init__(self, model: torch.nn.Module, tokens: torch.Tensor) -> None:
        self.model, self.tokens = model, tokens
        self.expected = self.predict()

    def predict(self) -> torch.Tensor:
        return self.model(self.tokens).logits.log_softmax(-1)

    def sensitivity(self, weights: list[torch.Tensor]) -> float:
        originals = [weight.clone() for weight in weights]
        error = 0.0
        for weight, original in zip(weights, originals):
            weight.copy_(rounded(original))
            error += ((weight - original).square().sum() / original.square().sum()).item()
        divergence = (self.expected.exp() * (self.expected - self.predict())).sum(-1).mean().item()
        for weight, original in zip(weights, originals):
            weight.copy_(original)
        return divergence / error


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    args = parser.parse_args()
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())  # a tied head is left out
    ids = AutoTokenizer.from_pretrained(args.model)(args.text.read_text(), return_tensors="pt").input_ids[0]
    windows = ids[:len(ids) // LENGTH * LENGTH].view(-1, LENGTH)
    probe = Probe(model, windows[::len(windows) // SAMPLES][:SAMPLES])
    blocks = model.model.layers
    table = {"token_embd": [probe.sensitivity([model.model.embed_tokens.weight])]}
    for role, name in ROLES.items():
        # Times the number of blocks, so that it carries over to models of another depth.
        table[role] = [len(blocks) * probe.sensitivity([blocks[index].get_submodule(name).weight for index in part])
                       for part in depth_bins(len(blocks))]
        print(role, table[role], flush=True)
    kinds = {role: [float(f"{value:.3g}") for value in values] for role, values in table.items()}
    (REPOSITORY / "resources/planner/sensitivity.json").write_text(dumps(kinds, 1) + "\n")


if __name__ == "__main__":
    main()
