"""Batched beam search. A sentence's result does not depend on the others in its batch."""

from typing import Protocol

import torch
from torch import Tensor

from sturdymt_models.segmentation.symbols import BOS, EOS, NEVER_OUTPUT


class Decoding(Protocol):
    """A model part-way through its output. It starts with one hypothesis for each sentence."""

    device: torch.device

    def step(self, tokens: Tensor) -> Tensor:
        """Append one token to each hypothesis; return the next one's log-probabilities, [hypotheses, vocabulary]."""

    def keep(self, hypotheses: Tensor, sentences: Tensor | None) -> None:
        """Go on with these hypotheses, which can repeat, and with these sentences (None: all)."""


@torch.inference_mode()
def beam_search(decoding: Decoding, size: int, beam: int, length_penalty: float, limit: int) -> list[list[int]]:
    """The best output for each of `size` sentences, without EOS and of 1 to `limit` tokens.

    A hypothesis ends at its first EOS and scores log p / length ** length_penalty. A sentence is done once `beam`
    hypotheses have ended.
    """
    device = decoding.device
    best: list[tuple[float, list[int]]] = [(-torch.inf, [])] * size
    alive = torch.arange(size, device=device)
    ended = torch.zeros(size, dtype=torch.long, device=device)
    prefixes = torch.full((size, 1), BOS, device=device)  # [hypotheses, length]
    scores = torch.zeros(size, 1, device=device)  # [sentences, hypotheses of each]
    for length in range(1, limit + 1):
        log_p = decoding.step(prefixes[:, -1])
        log_p[:, NEVER_OUTPUT if length > 1 else (*NEVER_OUTPUT, EOS)] = -torch.inf
        width, vocabulary = scores.shape[1], log_p.shape[1]
        # Twice the beam, so that `beam` candidates go on even if as many end here.
        scores, choice = (log_p + scores.view(-1, 1)).view(len(alive), -1).topk(min(2 * beam, width * vocabulary))
        tokens = choice % vocabulary
        parents = choice // vocabulary + width * torch.arange(len(alive), device=device)[:, None]

        ends = ((tokens == EOS) | (length == limit))[:, :beam] & scores[:, :beam].isfinite()
        for row, rank in ends.nonzero().tolist():
            output = [*prefixes[parents[row, rank], 1:].tolist(), int(tokens[row, rank])]
            score, sentence = float(scores[row, rank]) / length**length_penalty, int(alive[row])
            if score > best[sentence][0]:
                best[sentence] = score, output[:-1] if output[-1] == EOS else output
        ended += ends.sum(1)

        going = (ended < beam).nonzero().squeeze(1)
        if len(going) == 0 or length == limit:
            break
        scores, ranks = scores.masked_fill(tokens == EOS, -torch.inf)[going].topk(min(beam, scores.shape[1]))
        parents, tokens = parents[going].gather(1, ranks).flatten(), tokens[going].gather(1, ranks).flatten()
        prefixes = torch.cat([prefixes[parents], tokens[:, None]], dim=1)
        decoding.keep(parents, going if len(going) < len(alive) else None)
        alive, ended = alive[going], ended[going]
    return [output for _, output in best]
