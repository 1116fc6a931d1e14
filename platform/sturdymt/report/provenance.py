"""The tables that say what did not finish, what the models read, and how they were scored."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version

from sturdymt.evaluation.bootstrap import RESAMPLES
from sturdymt.report.blocks import Table, percent, text_table
from sturdymt.report.groups import Corpus, corpus_title, grouped
from sturdymt.report.results import Result
from sturdymt.trial.plan import Plan

STATISTICS = (
    f"Intervals and p-values come from a paired bootstrap: every model is scored on the same {RESAMPLES:,} resampled "
    "sets of sentences. Repeats over seeds are one row, and the variation between them counts too. With one seed only "
    "the choice of sentences counts, and another training run could reverse a small difference. Holm's correction "
    "runs over one column of one table: over its comparisons with baseline and continued for † and ‡, and over all "
    "its pairs for bold."
)


def unfinished(results: list[Result]) -> Iterator[Table]:
    if failed := [[r.trial.name, r.error] for r in results if r.error]:
        yield text_table("Failed", ["model", "cause"], failed)
    stopped = [
        [f"{corpus_title(r.trial.config)}: {r.trial.label}", f"{r.stopped[0]:,}", f"{r.stopped[1]:.1f}"]
        for r in results
        if r.stopped and not r.error
    ]
    if stopped:
        table = text_table("Stopped early", ["model", "at step", "noisy dev BLEU there"], stopped, numeric=True)
        yield replace(table, note="These trailed the others on noisy dev text. They have no test scores.")


def preparation(results: list[Result]) -> Iterator[Table]:
    for title, scope in grouped(results, lambda result: corpus_title(result.trial.config)).items():
        used = {s.path: s for result in scope for use, s in result.trial.data.by_use() if use == "training"}
        rows = [[path.as_posix(), ", ".join(_counts(stored.summary))] for path, stored in sorted(used.items())]
        yield text_table(f"{title}: prepared data", ["folder", "summary"], rows)


def achieved_rates(corpus: Corpus) -> Iterator[Table]:
    group = corpus.groups[0]
    rates = sorted({c.rate for split in ("test", "dev") for c in group.conditions(split) if c.rate})
    rows = []
    for split in ("test", "dev"):
        for kind in group.kinds(split):
            achieved = {c.rate: f"{c.achieved_rate:.1%}" for c in group.conditions(split, kind)}
            rows.append([f"{split}, {kind}", *(achieved.get(rate, "") for rate in rates)])
    yield text_table(f"{corpus.title}: words really changed", ["asked for", *map(percent, rates)], rows, numeric=True)


def origin(plan: Plan, results: list[Result]) -> Table:
    commit = f"{plan.git[0]}{', with uncommitted changes' * plan.git[1]}" if plan.git else "none yet"
    rows = [["command", plan.command], ["git commit", commit], ["SturdyMT", version("sturdymt")]]
    scored = [(result, score) for result in results for _, score in result.scores]
    decoders = grouped(scored, lambda pair: f"{pair[1].decoder}, {pair[1].precision}")
    commonest = max(decoders, key=lambda decoder: len(decoders[decoder]), default=None)
    for decoder, pairs in decoders.items():
        settings, names = pairs[0][0].trial.config.decoding, dict.fromkeys(result.trial.name for result, _ in pairs)
        users = "" if decoder == commonest else f", for {'; '.join(names)}"
        rows.append(["decoder", f"{decoder}, beam {settings.beam}, length penalty {settings.length_penalty:g}{users}"])
    signatures = dict.fromkeys(part for _, score in scored for part in score.signature.split(" "))
    return text_table("Origin", ["what", "value"], rows + [["signature", signature] for signature in signatures])


def _counts(summary: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    """Numbers only, so that no sentence of a corpus can leave by this way."""
    for key, value in summary.items():
        name = prefix + key.replace("_", " ")
        if isinstance(value, dict):
            yield from _counts(value, f"{name} ")
        elif isinstance(value, int | float):
            yield f"{name} {value:.1%}" if key.endswith("rate") else f"{name} {round(value, 3):,}"
