"""`sturdy audit`."""

import os
from typing import Annotated

import typer

from sturdymt.cli import options
from sturdymt_models.errors import UserError

GATE_FAILED = 3  # 1 is an error, and 2 a wrong command line


def audit(
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="Our folder or MLflow URI, a CTranslate2 folder, hf:NAME or cmd:COMMAND."),
    ],
    src: Annotated[str, typer.Option(metavar="FILE", help="Clean source text, a sentence on each line.")],
    ref: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Its translation. Without one, consistency is scored.")
    ] = None,
    name: Annotated[str, typer.Option(help="The folder in reports/.")] = "audit",
    kinds: Annotated[str, typer.Option(help="Kinds of noise or mixtures, with commas.")] = "key,garble,spacing,case",
    rates: Annotated[str, typer.Option(help="Shares of the words to change, with commas.")] = "0.1,0.2,0.3",
    real: Annotated[
        list[str] | None,
        typer.Option(metavar="SET", help="Really noisy text: rocs-mt, or the path before your .noisy."),
    ] = None,
    preprocess: Annotated[
        str | None, typer.Option(metavar="cmd:COMMAND", help="Also score the model behind this, a spell checker say.")
    ] = None,
    least: Annotated[
        list[str] | None,
        typer.Option("--min", metavar="MEASURE=X", help="Exit with 3 if any text is under: retention=0.8."),
    ] = None,
    most: Annotated[
        list[str] | None, typer.Option("--max", metavar="MEASURE=X", help="Exit with 3 if any text is over: empty=0.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE.CLASS", help="A metric of your own, named as its class in lower case."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 0,
    lexicon: Annotated[str | None, typer.Option(metavar="FILE", help="Your own error list, for natural.")] = None,
    split_on: Annotated[
        str | None, typer.Option(metavar="TRAIN_FILE", help="The text on which natural and natural-unseen are split.")
    ] = None,
    noise_model: Annotated[str | None, typer.Option(metavar="DIR", help="The model of a learned kind.")] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for which a command may write nothing.")] = 600,
    experiment: Annotated[str, typer.Option(help="The MLflow experiment.")] = "sturdymt",
    send_text: Annotated[
        bool, typer.Option("--send-text", help="Send the sentences to a tracking server too.")
    ] = False,
    encoding: Annotated[str, typer.Option(help="The encoding of the files.")] = "utf-8",
    beam: options.Beam = 4,
    length_penalty: options.LengthPenalty = 0.6,
    decoder: options.Decoder = "ctranslate2",
    precision: options.Precision = "int8",
    direction: options.Direction = None,
    codes: options.Codes = None,
    prefix: options.Prefix = None,
    tokenizer: options.Tokenizer = None,
    trusted: options.Trusted = False,
) -> None:
    """Measure how much noise hurts any translator, and write a report.

    Example: sturdy audit hf:google-t5/t5-small --direction en-de --src test.en --ref test.de
    """
    from sturdymt.auditing.outline import tables
    from sturdymt.auditing.run import Request, run_audit
    from sturdymt.auditing.saving import check_name, log_audit, write_audit
    from sturdymt.cli.console import console, progress
    from sturdymt.cli.display import print_tables
    from sturdymt.config.schema import Decoding
    from sturdymt.data.reader import read_aligned
    from sturdymt.evaluation.own_metrics import load_metric
    from sturdymt.inference.foreign import Foreign
    from sturdymt.workspace import Workspace

    workspace = Workspace.nearest()
    check_name(workspace, name)
    request = Request(
        model,
        read_aligned([src, *(ref or ())], encoding),
        Foreign(direction, codes, prefix, tokenizer, trusted),
        kinds=[kind for kind in kinds.split(",") if kind.strip()],
        rates=[_number(rate, "--rates takes shares, as in --rates 0.1,0.3.") for rate in rates.split(",")],
        real=real or (),
        preprocess=preprocess,
        seed=seed,
        lexicon=lexicon,
        split_on=split_on,
        noise_model=noise_model,
        encoding=encoding,
        decoding=Decoding(beam=beam, length_penalty=length_penalty, decoder=decoder, precision=precision),
        timeout=timeout,
        metrics={
            each.rpartition(".")[2].lower(): load_metric(workspace.root, {"_target_": each}) for each in metric or ()
        },
        least=_limits(least),
        most=_limits(most),
        say=console.print,
    )
    with progress() as bars:
        task = bars.add_task("translating lines", total=None)
        found = run_audit(request, lambda done, total: bars.update(task, completed=done, total=total))
    print_tables(tables(found))
    console.print(f"\nThe report is {os.path.relpath(write_audit(workspace, name, found))}/index.html.")
    for breach in found.breaches:
        console.print(f"failed: {breach}")
    log_audit(workspace, name, found, experiment, send_text)
    if found.breaches:
        raise typer.Exit(GATE_FAILED)


def _limits(given: list[str] | None) -> dict[str, float]:
    pairs = (each.partition("=") for text in given or () for each in text.split(","))
    return {
        name.strip().lower(): _number(value, "Write a threshold as in --min retention=0.8.") for name, _, value in pairs
    }


def _number(text: str, advice: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(f"{text!r} is not a number. {advice}") from None
