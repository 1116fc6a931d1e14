"""`sturdy translate`."""

import sys
from typing import Annotated

import typer

from sturdymt.cli import options


def translate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="Our folder or MLflow URI, a CTranslate2 folder, or hf:NAME.")
    ],
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="One sentence on each line; - is stdin.")] = "-",
    beam: options.Beam = 4,
    length_penalty: options.LengthPenalty = 0.6,
    decoder: options.Decoder = "ctranslate2",
    precision: options.Precision = "int8",
    encoding: Annotated[str, typer.Option(help="The encoding of FILE. The output is UTF-8.")] = "utf-8",
    direction: options.Direction = None,
    codes: options.Codes = None,
    prefix: options.Prefix = None,
    tokenizer: options.Tokenizer = None,
    trusted: options.Trusted = False,
) -> None:
    """Translate a file to stdout, one line for each line.

    Example: echo "Meine Soldaten besuchen eine Königin." | sturdy translate MODEL
    """
    from sturdymt.cli.console import progress
    from sturdymt.config.schema import Decoding
    from sturdymt.data.reader import read_lines
    from sturdymt.environment import available_cores
    from sturdymt.inference.foreign import Foreign
    from sturdymt.tracking.store import named_translator

    settings = Decoding(beam=beam, length_penalty=length_penalty, decoder=decoder, precision=precision)
    translator = named_translator(
        model, settings, available_cores(), Foreign(direction, codes, prefix, tokenizer, trusted)
    )
    typed = file == "-" and sys.stdin.isatty()
    sources = read_lines(file, encoding)
    with progress(hidden=typed or sys.stdout.isatty()) as bars, translator.stream(sources) as stream:
        task = bars.add_task("translating lines", total=None)
        for lines in (translator.translate([line]) for line in sources) if typed else stream:
            sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
            sys.stdout.buffer.flush()
            bars.advance(task, len(lines))
