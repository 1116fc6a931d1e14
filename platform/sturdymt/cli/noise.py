"""`sturdy noise`: adds noise to a text file."""

import sys
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import KINDS, LEARNED_KINDS

if TYPE_CHECKING:
    from sturdymt.data.noise_stream import NoiseSource
    from sturdymt_models.noise.learned.noiser import LearnedNoiser
    from sturdymt_models.noise.noiser import Noiser, WordNoiser

LEARNED_AT_ONCE = 1 << 19  # characters: enough to fill batches of like lengths


def noise(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Text, plain or .gz, .xz or .bz2. - is standard input.")],
    kind: Annotated[str, typer.Option(help=f"One of {', '.join(KINDS)}, or a mixture: natural:2+swap+key:0.5.")],
    rate: Annotated[
        float | None, typer.Option(help="The share of words to change, from 0 to 1. A learned kind needs none.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 1,
    lang: Annotated[
        str | None,
        typer.Option(help="The text's language. Picks the keyboard and the error list. Default: en, or the model's."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A learned kind's model: its folder, or an MLflow URI.")
    ] = None,
    intensity: Annotated[
        float | None,
        typer.Option(help="Instead of --rate, for a learned kind: 1 is as in its corpus, and more is heavier."),
    ] = None,
    like: Annotated[
        tuple[str, str] | None, typer.Option(metavar="CLEAN NOISY", help="For vae: make edits like those of this pair.")
    ] = None,
    lexicon: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Your own error list: lines of `word variant ...`, or a table with a header."
        ),
    ] = None,
    split_on: Annotated[
        str | None,
        typer.Option(
            metavar="TRAIN_FILE",
            help="Split the error list on this training text: natural takes the seen half, natural-unseen the other.",
        ),
    ] = None,
    protect: Annotated[
        bool, typer.Option(help="Leave URLs, e-mail addresses, numbers, markup and placeholders alone.")
    ] = True,
    encoding: Annotated[
        str, typer.Option(help="The encoding of the files that you name, and of the output.")
    ] = "utf-8",
) -> None:
    """Misspell a share of a file's words, and leave every other byte alone.

    The noisy text goes to stdout and the achieved rate to stderr. Example:

    sturdy noise test.de --kind key --rate 0.1 --seed 1 --lang de > noisy.de
    """
    from sturdymt.cli.console import console, progress
    from sturdymt.data.noise_stream import open_source
    from sturdymt.data.noising import Noising
    from sturdymt_models.noise.mixtures import canonical, needs_list
    from sturdymt_models.noise.noiser import check_share, count_words, word_noiser

    listed = needs_list(kind)
    kind, learned = canonical(kind), canonical(kind) in LEARNED_KINDS
    check_share("--rate", rate or 0)
    if learned != bool(model):
        raise UserError(
            f"--kind {kind} needs --model DIR. To train one: sturdy train method={kind} corpus=NAME"
            if learned
            else f"--model goes with a learned kind: {', '.join(LEARNED_KINDS)}. Drop it, or change --kind."
        )
    if not learned and (rate is None or intensity is not None):
        raise UserError(f"--kind {kind} needs --rate, such as --rate 0.1, and takes no --intensity.")
    if intensity is not None and (rate is not None or not 0 <= intensity <= 1000):
        raise UserError("Give either --rate, or an --intensity from 0 to 1000.")
    if like and kind != "vae":
        raise UserError("--like needs the edit vector of --kind vae.")
    if not listed and (lexicon is not None or split_on is not None):
        raise UserError(f"--kind {kind} uses no error list. Drop --lexicon and --split-on, or use --kind natural.")
    if [file, lexicon, split_on].count("-") > 1:
        raise UserError("Only one of the files can be standard input (-). Give the others by name.")

    with open_source(file, encoding) as source:
        if model:
            noiser = _learned(model, kind, lang, seed, protect, like)
            noiser.intensity *= 1 if intensity is None else intensity
            with progress() as bars:
                bars.add_task("Setting the intensity", total=None)
                if rate is not None:
                    noiser.calibrate(source.lines(), rate)
                lengths = Counter(count_words(line, noiser.lang) for line in source.lines())
            changed = _write(source, noiser, lengths.total(), LEARNED_AT_ONCE)
            console.print(_learned_summary(noiser, changed, sum(lengths.elements()), rate))
            return
        assert rate is not None
        lang = lang or "en"
        noising = Noising(lang, seed, lexicon, split_on, None, protect, encoding, console.print)
        mixture = noising.rules(kind, source.lines, source.name)
        with progress() as bars:
            counting = partial(bars.advance, bars.add_task("Counting words", total=None))
            rules = word_noiser(mixture, source.lines(counting), rate, seed)
        console.print(_summary(rules, _write(source, rules, rules.lines), kind, rate, lang))


def _write(source: "NoiseSource", noiser: "Noiser", lines: int, at_once: int = 0) -> int:
    from sturdymt.cli.console import progress

    with progress() as bars:
        # A bar would draw over text that goes to the same terminal.
        task = bars.add_task("Adding noise", total=lines, visible=not sys.stdout.isatty())
        try:
            return source.write_noisy(noiser, sys.stdout.buffer, partial(bars.advance, task), at_once)
        except BrokenPipeError:
            raise  # Typer ends the command quietly.
        except OSError as error:
            raise UserError(f"Cannot write the noisy text: {error.strerror}. Send it somewhere else.") from None


def _learned(
    model: str, kind: str, lang: str | None, seed: int, protect: bool, like: tuple[str, str] | None
) -> "LearnedNoiser":
    from sturdymt.data.noise_models import NoiseCard, load_noiser
    from sturdymt.tracking.store import model_folder
    from sturdymt_models.noise.learned.noiser import LONGEST
    from sturdymt_models.text import normalise

    example = like and (normalise(like[0]), normalise(like[1]))
    if example and (example[0] == example[1] or not 0 < len(example[0]) <= LONGEST or len(example[1]) > LONGEST):
        raise UserError(f"--like needs a clean sentence and a noisy form that differs, of up to {LONGEST} characters.")
    with model_folder(model) as folder:
        NoiseCard.read(folder, kind, lang)
        return load_noiser(folder, seed, protect, example)


def _achieved(changed: int, words: int, lang: str) -> str:
    return f"Achieved rate: {changed / max(words, 1):.4f} ({changed:,} of {words:,} {_unit(lang)} changed)."


def _unit(lang: str) -> str:
    from sturdymt_models.noise.spelling import has_spaces

    return "words" if has_spaces(lang) else "characters"


def _learned_summary(noiser: "LearnedNoiser", changed: int, words: int, rate: float | None) -> str:
    summary, counts = _achieved(changed, words, noiser.lang), noiser.counts
    if counts["resampled"]:
        summary += (
            "\nThe guard drew {resampled:,} of {sentences:,} sentences again, and left {given_up:,} clean.".format_map(
                counts
            )
        )
    if rate and abs(changed - rate * words) > max(3, 0.15 * rate * words):
        summary += f"\nThe rate {rate:g} is not reachable: no intensity of this model came nearer on this text."
    return summary


def _summary(noiser: "WordNoiser", changed: int, kind: str, rate: float, lang: str) -> str:
    summary, unit = _achieved(changed, noiser.words, lang), _unit(lang)
    if noiser.changeable < round(rate * noiser.words):
        summary += (
            f"\nThe rate {rate:g} is not reachable: {kind} noise can change no other {unit} of this text "
            f"with --lang {lang}."
        )
    return summary
