"""The options that several commands share."""

from typing import Annotated, Literal

import typer

_OTHERS = "Models that SturdyMT did not save"

Beam = Annotated[int, typer.Option(min=1, max=64, help="Beam size; 1 is greedy.")]
LengthPenalty = Annotated[float, typer.Option(min=0, max=4, help="Higher favours longer output.")]
Decoder = Annotated[Literal["ctranslate2", "torch"], typer.Option(help="Which beam search runs.")]
Precision = Annotated[
    Literal["int8", "bfloat16", "float32"], typer.Option(help="float32 takes the place of one that is not native.")
]
Direction = Annotated[
    str | None, typer.Option(metavar="SRC-TGT", help="The languages, as en-de.", rich_help_panel=_OTHERS)
]
Codes = Annotated[
    str | None,
    typer.Option(
        metavar="SRC:TGT", help="The model's own language codes, as eng_Latn:deu_Latn.", rich_help_panel=_OTHERS
    ),
]
Prefix = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What opens each input, such as a T5 task.", rich_help_panel=_OTHERS)
]
Tokenizer = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="For a CTranslate2 folder: hf:NAME or a SentencePiece file.", rich_help_panel=_OTHERS
    ),
]
Trusted = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run the code that comes with a hf: model.", rich_help_panel=_OTHERS)
]
