"""`sturdy score`: BLEU and chrF of a translation, and a significance test against a baseline."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from sturdymt.evaluation.metrics import Scores
    from sturdymt.evaluation.significance import Comparison, Difference


def score(
    hypothesis: Annotated[
        str,
        typer.Argument(metavar="HYP", help="The translation: untokenised, one line a segment. - is standard input."),
    ],
    references: Annotated[
        list[str], typer.Option("--ref", metavar="FILE", help="A reference translation. Repeat it for several.")
    ],
    baseline: Annotated[
        str | None, typer.Option(metavar="FILE", help="Another system's translation, to test the difference against.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="CODE", help="The target language. zh, ja and ko have their own tokenisers.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The encoding of all the files.")] = "utf-8",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with unrounded numbers.")] = False,
) -> None:
    """Score a translation with BLEU and chrF, and test it against a baseline.

    The scores are sacreBLEU's. With --baseline, a paired bootstrap gives a two-sided p-value for each.

    Example: sturdy score tuned.de --ref reference.de --baseline plain.de
    """
    from sturdymt.cli.console import console
    from sturdymt.data.reader import read_aligned
    from sturdymt.evaluation.metrics import Scorer
    from sturdymt.evaluation.significance import paired_bootstrap

    paths = [hypothesis, *references, *([] if baseline is None else [baseline])]
    files = list(zip(*read_aligned(paths, encoding), strict=True))
    if not files:
        raise UserError(f"There are no lines to score: {references[0]} and the translation are empty. Check the paths.")
    scorer = Scorer(files[1 : 1 + len(references)], lang)
    for note in _notes(dict(zip(paths, files, strict=True)), scorer.signature):
        console.print(f"note: {note}")

    scores = scorer.score(files[0])
    against = None
    if baseline is not None:
        baseline_scores = scorer.score(files[-1])
        against = baseline_scores, paired_bootstrap(scores, baseline_scores)
    print(json.dumps(_record(scores, against)) if as_json else _table(scores, against))


def _notes(files: dict[str, Sequence[str]], signature: str) -> Iterator[str]:
    """What makes a score mean something other than the user expects."""
    import regex

    east_asian = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
    for path, lines in files.items():
        name = "standard input" if path == "-" else path
        if sum(line.rstrip().endswith(" .") for line in lines) > len(lines) / 2:
            yield f"{name} looks tokenised: most lines end in ' .'. Detokenise it for a BLEU that others can compare."
        if not all(unicodedata.is_normalized("NFC", line) for line in lines):
            yield f"{name} was composed to Unicode NFC for scoring. Plain sacreBLEU does not, so it can differ."
    every_line = [line for lines in files.values() for line in lines]
    if "|tok:13a|" in signature and sum(bool(east_asian.search(line)) for line in every_line) > len(every_line) / 2:
        yield "The text looks Chinese, Japanese or Korean. Give --lang zh, ja or ko, or BLEU will not split its words."


def _record(scores: "Scores", against: "tuple[Scores, Comparison] | None") -> dict[str, Any]:
    record: dict[str, Any] = {"bleu": scores.bleu, "chrf": scores.chrf, "signature": scores.signature}
    if against:
        baseline, comparison = against
        record |= {
            "p_value": comparison.bleu.p_value,
            "chrf_p_value": comparison.chrf.p_value,
            "baseline_bleu": baseline.bleu,
            "baseline_chrf": baseline.chrf,
            "bleu_delta": comparison.bleu.delta,
            "chrf_delta": comparison.chrf.delta,
            "bleu_delta_interval": comparison.bleu.interval,
            "chrf_delta_interval": comparison.chrf.interval,
        }
    return record


def _table(scores: "Scores", against: "tuple[Scores, Comparison] | None") -> str:
    bleu, chrf = f"BLEU {scores.bleu:6.2f}", f"chrF {scores.chrf:6.2f}"
    if against:
        baseline, comparison = against
        bleu += _versus(baseline.bleu, comparison.bleu)
        chrf += _versus(baseline.chrf, comparison.chrf)
    return "\n".join([bleu, chrf, "", *scores.signature.split(" ")])


def _versus(baseline: float, difference: "Difference") -> str:
    from sturdymt.evaluation.significance import p_statement

    low, high = difference.interval
    return (
        f"   baseline {baseline:.2f}   difference {difference.delta:+.2f} (95% interval {low:+.2f} to {high:+.2f})"
        f"   {p_statement(difference.p_value)}"
    )
