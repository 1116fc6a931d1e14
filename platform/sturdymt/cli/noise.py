"""`sturdy noise`: adds noise to a text file."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sturdymt_models.errors import UserError
from sturdymt_models.noise.kinds import KINDS, make_kind

if TYPE_CHECKING:
    from sturdymt.data.noise_stream import NoiseSource
    from sturdymt_models.noise.lexicon import Lexicon
    from sturdymt_models.noise.noiser import WordNoiser


def noise(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Text, plain or .gz, .xz or .bz2. - is standard input.")],
    kind: Annotated[str, typer.Option(help=f"One of {', '.join(KINDS)}, or a mixture: natural:2+swap+key:0.5.")],
    rate: Annotated[float, typer.Option(help="The share of words to change, from 0 to 1.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 1,
    lang: Annotated[str, typer.Option(help="The text's language. Picks the keyboard and the error list.")] = "en",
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
    from sturdymt_models.noise.mixtures import list_kinds
    from sturdymt_models.noise.noiser import check_share, word_noiser

    listed = list_kinds(kind)
    check_share("--rate", rate)
    if not listed and (lexicon is not None or split_on is not None):
        raise UserError(f"--kind {kind} uses no error list. Drop --lexicon and --split-on, or use --kind natural.")
    if [file, lexicon, split_on].count("-") > 1:
        raise UserError("Only one of the files can be standard input (-). Give the others by name.")

    with open_source(file, encoding) as source:
        errors = _errors(listed, lang, lexicon, split_on, source, encoding) if listed else None
        with progress() as bars:
            counting = partial(bars.advance, bars.add_task("Counting words", total=None))
            noiser = word_noiser(make_kind(kind, lang, errors, protect), source.lines(counting), rate, seed)
        with progress() as bars:
            # A bar would draw over text that goes to the same terminal.
            task = bars.add_task("Adding noise", total=noiser.lines, visible=not sys.stdout.isatty())
            try:
                changed = source.write_noisy(noiser, sys.stdout.buffer, partial(bars.advance, task))
            except BrokenPipeError:
                raise  # Typer ends the command quietly.
            except OSError as error:
                raise UserError(f"Cannot write the noisy text: {error.strerror}. Send it somewhere else.") from None
    console.print(_summary(noiser, changed, kind, rate, lang))


def _errors(
    kinds: list[str], lang: str, lexicon: str | None, split_on: str | None, source: "NoiseSource", encoding: str
) -> "Lexicon | dict[str, Lexicon]":
    from sturdymt.cli.console import console
    from sturdymt.data.noise_lists import published_lexicon, read_lexicon
    from sturdymt.data.reader import read_lines

    def note(rows: list[int]) -> None:
        console.print(
            f"note: skipped {len(rows):,} of the rows of {lexicon}, first on line {rows[0]}. "
            "A row needs one word without punctuation round it, and an error without spaces."
        )

    whole = published_lexicon(lang) if lexicon is None else read_lexicon(lexicon, encoding, note)
    if split_on is not None:
        seen, unseen = whole.split(read_lines(split_on, encoding))
        return {"natural": seen, "natural-unseen": unseen}
    if "natural-unseen" not in kinds or lexicon is not None:
        return whole
    console.print(f"The error list is split on {source.name}. To match a model's split, give --split-on TRAIN_FILE.")
    seen, unseen = whole.split(source.lines())
    return {"natural": seen, "natural-unseen": unseen}


def _summary(noiser: "WordNoiser", changed: int, kind: str, rate: float, lang: str) -> str:
    from sturdymt_models.noise.spelling import has_spaces

    unit = "words" if has_spaces(lang) else "characters"
    summary = f"Achieved rate: {changed / max(noiser.words, 1):.4f} ({changed:,} of {noiser.words:,} {unit} changed)."
    if noiser.changeable < round(rate * noiser.words):
        summary += (
            f"\nThe rate {rate:g} is not reachable: {kind} noise can change no other {unit} of this text "
            f"with --lang {lang}."
        )
    return summary
