"""The test sentences that noise broke most."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np

from sturdymt.data.conditions import Condition
from sturdymt.evaluation.metrics import MEASURES, Floats
from sturdymt.report.blocks import Example, Marked, Section
from sturdymt.report.groups import BASELINE, Corpus, best_on_dev
from sturdymt.report.tables import condition_text
from sturdymt.trial.folder import Trial

EXAMPLES = 3  # of each kind
LONGEST = 400  # characters. Nobody compares six versions of a longer line by eye.


def broken_sentences(corpus: Corpus) -> Iterator[Section]:
    """By the baseline's loss of chrF, beside what the best recipe on noisy dev makes of the same text."""
    best = best_on_dev(corpus.recipes)
    group = next(group for group in corpus.groups if best in group.recipes)
    start = group.controls[best].get(BASELINE, best)
    pairs = ((first.trial, last.trial) for first in start.results for last in best.results)
    trial, tuned = next((first, last) for first, last in pairs if first in (last, last.baseline))  # of one seed
    grid, clean, name = trial.grid, group.conditions("test")[0], group.label(start)
    sources, references, before = grid.sources(clean), grid.references("test"), grid.translations(clean)
    for kind in group.kinds():
        noisy = group.conditions("test", kind)[-1]
        changed, after, mended = grid.sources(noisy), grid.translations(noisy), tuned.grid.translations(noisy)
        was, now = _chrf(trial, clean), _chrf(trial, noisy)
        worst = [n for n in np.argsort(now - was, kind="stable") if now[n] < was[n] and len(sources[n]) <= LONGEST]
        examples = []
        for n in worst[:EXAMPLES]:
            lines = {
                "clean source": marked(sources[n], changed[n]),
                "noisy source": marked(changed[n], sources[n]),
                "reference": [(references[n], False)],
                f"{name}, clean": [(before[n], False)],
                f"{name}, noisy": marked(after[n], before[n]),
            }
            if best is not start:
                lines[f"{group.label(best)}, noisy"] = [(mended[n], False)]
            examples.append(Example(f"Line {n + 1}: chrF falls from {was[n]:.0f} to {now[n]:.0f}", lines))
        if examples:
            yield Section(f"{group.title}: {condition_text(noisy)}", [*examples], folded=kind != group.kinds()[0])


def marked(line: str, other: str) -> Marked:
    """The words of `line` that `other` lacks; its characters, in a script without spaces."""
    pattern = r"\S+" if " " in line or " " in other else r"\S"
    words = list(re.finditer(pattern, line))
    matcher = SequenceMatcher(None, [word[0] for word in words], re.findall(pattern, other), autojunk=False)
    kept = {place for start, _, size in matcher.get_matching_blocks() for place in range(start, start + size)}
    pieces, end = [], 0
    for word in (word for place, word in enumerate(words) if place not in kept):
        pieces += [(line[end : word.start()], False), (word[0], True)]
        end = word.end()
    return [(text, changed) for text, changed in (*pieces, (line[end:], False)) if text]


def _chrf(trial: Trial, condition: Condition) -> Floats:
    measure = MEASURES["chrf"]
    return measure.of_totals(trial.grid.statistics(condition)[:, measure.columns].astype(np.float64))
