"""An audit from start to end."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sturdymt.auditing.command import PREFIX, Command
from sturdymt.auditing.gate import Limits, breaches, check_limits
from sturdymt.auditing.scoring import COLUMNS, MODEL, PREPROCESSED, Finding, findings
from sturdymt.auditing.texts import Lines, Text, clean_text, noisy_texts, real_texts
from sturdymt.config.noise import is_column
from sturdymt.config.schema import Decoding, two_languages
from sturdymt.data.noising import Noising
from sturdymt.environment import available_cores
from sturdymt.evaluation.metrics import Scorer
from sturdymt.evaluation.own_metrics import Metric, sentence_scores
from sturdymt.inference.foreign import Foreign
from sturdymt.inference.translator import Translator
from sturdymt.tracking.store import model_folder, named_translator
from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import LEARNED_KINDS
from sturdymt_models.noise.mixtures import canonical, list_kinds, needs_list
from sturdymt_models.text import normalise

if TYPE_CHECKING:
    import pandas

KINDS, RATES = ("key", "garble", "spacing", "case"), (0.1, 0.2, 0.3)

Function = Callable[[Sequence[str]], Sequence[str]]
Progress = Callable[[int, int], None]  # lines done, of how many


@dataclass(frozen=True)
class Request:
    model: str | Translator | Function
    rows: Iterator[tuple[str, ...]]  # each a source and its references
    foreign: Foreign = field(default_factory=Foreign)
    kinds: Sequence[str] = KINDS
    rates: Sequence[float] = RATES
    real: Sequence[str] = ()
    preprocess: str | Function | None = None
    seed: int = 0
    lexicon: str | Path | None = None
    split_on: str | Path | None = None
    noise_model: str | None = None
    encoding: str = "utf-8"
    decoding: Decoding = field(default_factory=Decoding)
    timeout: float = 600
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    least: Limits = field(default_factory=dict)
    most: Limits = field(default_factory=dict)
    say: Callable[[str], object] = warnings.warn


@dataclass(frozen=True)
class Audit:
    findings: list[Finding] = field(repr=False)
    facts: dict[str, str]  # what was audited, and how
    breaches: list[str]  # of the thresholds

    @property
    def passed(self) -> bool:
        return not self.breaches

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [finding.columns for finding in self.findings]

    def frame(self) -> "pandas.DataFrame":
        """A row for each system and text."""
        import pandas

        return pandas.DataFrame(self.rows)


def run_audit(request: Request, progress: Progress = lambda done, total: None) -> Audit:
    kinds, rates = [*dict.fromkeys(map(canonical, request.kinds))], sorted(set(request.rates) - {0})
    if taken := [name for name in request.metrics if name in (*COLUMNS, "system", "lines") or is_column(name)]:
        raise UserError(f"The results have a column {taken[0]} already. Give your metric another name.")
    _check_noise(request, kinds)
    clean, foreign = clean_text(request.rows), request.foreign
    if isinstance(request.preprocess, str) and not request.preprocess.startswith(PREFIX):
        raise UserError(f"--preprocess takes a command, as in --preprocess {PREFIX}./spellcheck.")
    system: Translator | Command | _Called
    if isinstance(request.model, Translator):
        system = request.model
    elif isinstance(request.model, str) and not request.model.startswith(PREFIX):
        system = named_translator(request.model, request.decoding, available_cores(), foreign)
    else:
        system = _outside(request.model, request.timeout)
    direction = system.direction if isinstance(system, Translator) else foreign.direction
    if not direction:
        raise UserError("The languages decide the noise and the scoring. Give --direction, as in --direction en-de.")
    source, target = two_languages(direction)
    Scorer([["a"]], target)  # a tokeniser that is missing should show before any work

    with ExitStack() as stack:
        learned = stack.enter_context(model_folder(request.noise_model)) if request.noise_model else None
        noising = Noising(
            source,
            request.seed,
            request.lexicon,
            request.split_on,
            learned,
            encoding=request.encoding,
            say=cache(request.say),
        )
        texts = [clean, *noisy_texts(clean, kinds, rates, noising)]
    real = [text for name in dict.fromkeys(request.real) for text in real_texts(name, direction, request.encoding)]
    if len({text.noise for text in real}) < len(real):
        raise UserError("Two --real sets have the same name. Rename the files of one.")
    texts += real
    for text in {bool(text.references): text for text in texts}.values():  # a metric should fail before any work
        line = [max(text.sources)]
        for name, metric in request.metrics.items():
            sentence_scores(name, metric, line, line, line if text.references else None)
    for limits in (request.least, request.most):
        check_limits(limits, texts, request.metrics)

    inputs: dict[tuple[str, Text], Lines] = {(MODEL, text): text.sources for text in texts}
    facts = {"model": system.name, "direction": direction, "seed": str(request.seed)}
    if request.preprocess:
        before = _outside(request.preprocess, request.timeout)
        mended = _apply(before, [text.sources for text in texts], progress)
        inputs |= {(PREPROCESSED, text): lines for text, lines in zip(texts, mended, strict=True)}
        facts["preprocess"] = before.name
    outputs = dict(zip(inputs, _apply(system, [*inputs.values()], progress), strict=True))
    if isinstance(system, Translator):
        decoder, settings = system.decoder, system.decoder.settings
        facts["decoder"] = (
            f"{decoder.name}, {decoder.precision}, beam {settings.beam}, length penalty {settings.length_penalty:g}"
        )
    found, facts["signature"] = findings(texts, outputs, target, request.metrics)
    return Audit(found, facts, [*breaches(found, request.least, request.most)])


def _check_noise(request: Request, kinds: list[str]) -> None:
    if (request.lexicon or request.split_on) and not any(map(needs_list, kinds)):
        raise UserError("None of the kinds uses --lexicon or --split-on. Add natural to --kinds.")
    if request.noise_model and {*kinds}.isdisjoint(LEARNED_KINDS):
        raise UserError("None of the kinds uses --noise-model. Add its kind, such as vae, to --kinds.")
    if not (request.lexicon or request.split_on) and any("natural-unseen" in list_kinds(kind) for kind in kinds):
        raise UserError("Which errors are unseen depends on the model's training text. Give it with --split-on.")


@dataclass(frozen=True)
class _Called:
    function: Function

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def translate(self, lines: Sequence[str]) -> list[str]:
        if isinstance(outputs := self.function(lines), str) or len(outputs := [*outputs]) != len(lines):
            raise UserError(f"{self.name} was given {len(lines):,} lines, and must return a list of as many.")
        return [*outputs]


def _outside(given: str | Function, timeout: float) -> Command | _Called:
    return Command(given.removeprefix(PREFIX), timeout) if isinstance(given, str) else _Called(given)


def _apply(system: Translator | Command | _Called, texts: list[Lines], progress: Progress) -> list[Lines]:
    """Each distinct line goes through once. A command is run for each text, so that its silence stays short."""
    known, distinct = {"": ""}, dict.fromkeys(filter(None, chain(*texts)))
    progress(0, len(distinct))
    if isinstance(system, Translator):
        with system.stream(sorted(distinct, key=len)) as stream:
            for line, output in zip(sorted(distinct, key=len), chain.from_iterable(stream), strict=True):
                known[line] = output
                progress(len(known) - 1, len(distinct))
    for text in texts:
        if new := [line for line in dict.fromkeys(text) if line not in known]:
            known.update(zip(new, map(normalise, system.translate(new)), strict=True))
            progress(len(known) - 1, len(distinct))
    return [[known[line] for line in text] for text in texts]
