"""`sturdy errors`: extracts an error list from clean and noisy versions of one text."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from sturdymt_models.errors import UserError

if TYPE_CHECKING:
    from sturdymt_models.noise.lexicon import Lexicon
    from sturdymt_models.noise.mining import Miner


def errors(
    clean: Annotated[str, typer.Argument(metavar="CLEAN", help="The corrected text. - is standard input.")],
    noisy: Annotated[str, typer.Argument(metavar="NOISY", help="The same lines as people wrote them.")],
    min_count: Annotated[int, typer.Option(min=1, metavar="N", help="Keep errors made at least N times.")] = 1,
    min_similarity: Annotated[
        float, typer.Option(help="The share of their letters that a word and its error have in common, from 0 to 1.")
    ] = 0.5,
    real_words: Annotated[
        bool, typer.Option(help="Also keep errors that are words of the clean text, such as there for their.")
    ] = False,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The encoding of both files.")] = "utf-8",
) -> None:
    """Extract an error list from the clean and the noisy version of a text.

    The list goes to stdout in UTF-8, ready for --lexicon and data.lexicon, and a summary to stderr. Example:

    sturdy errors corrected.en original.en > errors.txt
    """
    from sturdymt.cli.console import console, progress
    from sturdymt.data.reader import read_aligned
    from sturdymt_models.noise.mining import Miner
    from sturdymt_models.noise.noiser import check_share

    check_share("--min-similarity", min_similarity)
    miner = Miner(min_similarity)
    with progress() as bars:
        for pair in bars.track(read_aligned([clean, noisy], encoding), description="Comparing lines"):
            miner.add(*pair)
    lexicon = miner.lexicon(min_count, real_words)
    _check(miner, lexicon, f"{clean} and {noisy}")
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lexicon.lines()).encode())
    sys.stdout.buffer.flush()
    console.print(_summary(miner, lexicon, min_count))


def _check(miner: "Miner", lexicon: "Lexicon", files: str) -> None:
    from sturdymt_models.noise.mining import MAX_WORDS

    if not miner.lines:
        raise UserError(f"{files} are empty. Check the paths.")
    if not miner.differing and miner.too_long:
        raise UserError(f"The lines that differ in {files} have over {MAX_WORDS:,} words. Put a sentence on each line.")
    if not miner.differing:
        raise UserError(f"{files} have the same words. Give the corrected text, and then the text with its errors.")
    if miner.unrelated > miner.lines / 2:
        raise UserError(
            f"{files} are not aligned: {miner.unrelated:,} of {miner.lines:,} lines have little in common, first "
            f"line {miner.first_unrelated}. Line n of each must be the same sentence, with spaces between its words."
        )
    if not lexicon:
        raise UserError(
            f"No difference between {files} passes for a misspelling. "
            "Lower --min-similarity or --min-count, or add --real-words."
        )


def _summary(miner: "Miner", lexicon: "Lexicon", min_count: int) -> str:
    from sturdymt_models.noise.mining import MAX_WORDS

    kept = [miner.alike[pair] for pair in lexicon.pairs()]
    rare = sum(count for count in miner.alike.values() if count < min_count)
    real = miner.alike.total() - sum(kept) - rare
    lines = [
        f"{len(kept):,} errors for {len(lexicon):,} words. {miner.differing:,} of {miner.lines:,} lines differ.",
        f"Replaced words: {sum(kept):,} kept, {miner.rewrites:,} rewrites, {real:,} real words, {rare:,} too rare.",
    ]
    if miner.unrelated:
        lines.append(
            f"Lines skipped for having little in common: {miner.unrelated:,}, first line {miner.first_unrelated}."
        )
    if miner.too_long:
        lines.append(f"Lines skipped for having over {MAX_WORDS:,} words: {miner.too_long:,}.")
    return "\n".join(lines)
