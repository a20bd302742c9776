"""Output error as transformers gives it, in float32 with float64 sums."""
import torch
from transformers import PreTrainedModel

Contexts = list[list[int]]


class Outputs:
    """A model's log-probabilities, and its hidden states after the embedding and each block, at the scored tokens."""

    def __init__(self, model: PreTrainedModel, contexts: Contexts) -> None:
        blocks = next(module for name, module in model.named_modules()
                      if isinstance(module, torch.nn.ModuleList) and "vis" not in name)
        states: list[torch.Tensor] = []
        hooks = [blocks[0].register_forward_pre_hook(lambda _, inputs: states.append(inputs[0].clone()))]
        hooks += [block.register_forward_hook(
            lambda _, __, output: states.append((output[0] if isinstance(output, tuple) else output).clone()))
            for block in blocks]
        logits, hidden, following = [], [], []
        for ids in contexts:
            scored = slice(len(ids) // 2, len(ids) - 1)
            with torch.inference_mode():
                logits.append(model(input_ids=torch.tensor([ids]), use_cache=False).logits[0, scored])
            hidden.append(torch.stack([state[0, scored] for state in states]))
            following += ids[scored.start + 1:]
            states.clear()
        for hook in hooks:
            hook.remove()
        self.log_probabilities = torch.cat(logits).double().log_softmax(-1)
        self.hidden = torch.cat(hidden, dim=1).double()
        self.perplexity = (-self.log_probabilities[range(len(following)), following].mean()).exp().item()


def output_error(reference: Outputs, candidate: Outputs) -> dict[str, float | list[float]]:
    theirs, ours = reference.log_probabilities, candidate.log_probabilities
    divergence = (theirs.exp() * (theirs - ours)).sum(-1)
    drift = (candidate.hidden - reference.hidden).flatten(1).norm(dim=1) / reference.hidden.flatten(1).norm(dim=1)
    return {"kl_divergence": divergence.mean().item(), "kl_median": divergence.quantile(0.5).item(),
            "kl_p99": divergence.quantile(0.99).item(), "most_changed": divergence.max().item(),
            "top1_agreement": (theirs.argmax(-1) == ours.argmax(-1)).double().mean().item(),
            "perplexity": candidate.perplexity, "reference_perplexity": reference.perplexity,
            "scored_tokens": len(divergence), "drift": drift.tolist()}
