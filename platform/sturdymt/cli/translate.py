"""`sturdy translate`."""

import sys
from typing import Annotated, Literal

import typer


def translate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder, or runs:/RUN_ID/model in MLflow.")],
    file: Annotated[str, typer.Argument(metavar="[FILE]", help="One sentence on each line; - is stdin.")] = "-",
    beam: Annotated[int, typer.Option(min=1, max=64, help="Beam size; 1 is greedy.")] = 4,
    length_penalty: Annotated[float, typer.Option(min=0, max=4, help="Higher favours longer output.")] = 0.6,
    decoder: Annotated[Literal["ctranslate2", "torch"], typer.Option(help="Which beam search runs.")] = "ctranslate2",
    precision: Annotated[
        Literal["int8", "bfloat16", "float32"], typer.Option(help="float32 takes the place of one that is not native.")
    ] = "int8",
    encoding: Annotated[str, typer.Option(help="The encoding of FILE. The output is UTF-8.")] = "utf-8",
) -> None:
    """Translate a file to stdout, one line for each line.

    Example: echo "Meine Soldaten besuchen eine Königin." | sturdy translate MODEL
    """
    from sturdymt.cli.console import progress
    from sturdymt.config.schema import Decoding
    from sturdymt.data.reader import read_lines
    from sturdymt.environment import available_cores
    from sturdymt.inference.translator import Translator
    from sturdymt.tracking.store import model_folder

    settings = Decoding(beam=beam, length_penalty=length_penalty, decoder=decoder, precision=precision)
    with model_folder(model) as folder:
        translator = Translator(folder, settings, available_cores())
    typed = file == "-" and sys.stdin.isatty()
    sources = read_lines(file, encoding)
    with progress(hidden=typed or sys.stdout.isatty()) as bars, translator.stream(sources) as stream:
        task = bars.add_task("translating lines", total=None)
        for lines in (translator.translate([line]) for line in sources) if typed else stream:
            sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
            sys.stdout.buffer.flush()
            bars.advance(task, len(lines))
