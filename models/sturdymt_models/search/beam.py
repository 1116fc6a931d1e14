"""Batched beam search. A sentence's result does not depend on the others in its batch."""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from sturdymt_models.segmentation.symbols import BOS, EOS, NEVER_OUTPUT

GROUPS = 64  # of tokens. A CPU's maximum is fast only across whole vectors.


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
    hypotheses have ended, or none that goes on can beat the best that has.
    """
    device = decoding.device
    best: list[list[int]] = [[]] * size
    best_scores = [-torch.inf] * size
    alive = torch.arange(size, device=device)
    ended = torch.zeros(size, dtype=torch.long, device=device)
    prefixes = torch.full((size, 1), BOS, device=device)  # [hypotheses, length]
    scores = torch.zeros(size, 1, device=device)  # [sentences, hypotheses of each]
    for length in range(1, limit + 1):
        log_p = decoding.step(prefixes[:, -1])
        log_p[:, NEVER_OUTPUT if length > 1 else (*NEVER_OUTPUT, EOS)] = -torch.inf
        # Twice the beam, so that `beam` candidates go on even if as many end here.
        scores, parents, tokens = _best_candidates(scores, log_p, 2 * beam)

        ends = ((tokens == EOS) | (length == limit))[:, :beam] & scores[:, :beam].isfinite()
        rows, _ = where = ends.nonzero(as_tuple=True)
        outputs = torch.cat([prefixes[parents[where], 1:], tokens[where][:, None]], dim=1).tolist()
        for sentence, total, output in zip(alive[rows].tolist(), scores[where].tolist(), outputs, strict=True):
            if (score := total / length**length_penalty) > best_scores[sentence]:
                best_scores[sentence], best[sentence] = score, output[:-1] if output[-1] == EOS else output
        ended += ends.sum(1)

        scores = scores.masked_fill(tokens == EOS, -torch.inf)
        hopeful = scores.amax(1) / limit**length_penalty > scores.new_tensor(best_scores)[alive]
        going = ((ended < beam) & hopeful).nonzero().squeeze(1)
        if len(going) == 0 or length == limit:
            break
        scores, ranks = scores[going].topk(min(beam, scores.shape[1]))
        parents, tokens = parents[going].gather(1, ranks).flatten(), tokens[going].gather(1, ranks).flatten()
        prefixes = torch.cat([prefixes[parents], tokens[:, None]], dim=1)
        decoding.keep(parents, going if len(going) < len(alive) else None)
        alive, ended = alive[going], ended[going]
    return best


def _best_candidates(scores: Tensor, log_p: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's best next steps, as [sentences, count] of scores, hypotheses and tokens.

    A maximum is many times faster than `topk`, and the best candidates all lie in the groups with the best maxima.
    """
    (sentences, width), vocabulary, device = scores.shape, log_p.shape[1], scores.device
    if missing := -vocabulary % GROUPS:
        log_p = functional.pad(log_p, (0, missing), value=-torch.inf)
    grouped, scores = log_p.view(len(log_p), -1, GROUPS), scores.flatten()  # group g: tokens g, g + GROUPS, ...
    chosen = (grouped.amax(1) + scores[:, None]).view(sentences, -1).topk(min(count, width * GROUPS)).indices
    parents, groups = chosen // GROUPS + width * torch.arange(sentences, device=device)[:, None], chosen % GROUPS
    candidates = (grouped[parents, :, groups] + scores[parents][..., None]).flatten(1)
    scores, choice = candidates.topk(min(count, candidates.shape[1]))
    rank, place = choice // grouped.shape[1], choice % grouped.shape[1]
    tokens = place * GROUPS + groups.gather(1, rank)
    return scores, parents.gather(1, rank), tokens.clamp_(max=vocabulary - 1)  # padding scores minus infinity
