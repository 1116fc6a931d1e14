"""`sturdy export`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from sturdymt.cli.options import Beam, LengthPenalty
from sturdymt_models.errors import UserError


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder, or runs:/RUN_ID/model in MLflow.")],
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A new folder for CTranslate2.")] = None,
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add it to MLflow's registry, as a new version of NAME.")
    ] = None,
    int8: Annotated[
        bool, typer.Option("--int8", help="Store the weights in 8 bits, at a quarter of the size.")
    ] = False,
    beam: Beam = 4,
    length_penalty: LengthPenalty = 0.6,
) -> None:
    """Write a CTranslate2 folder with a model card, or register the model so that MLflow can serve it.

    It prints the folder, and the registered version's URI. --beam and --length-penalty are the served model's.

    Example: sturdy export runs/sturdy-de-en-KEY/model shipped
    """
    from sturdymt.config.schema import Decoding
    from sturdymt.inference.export import export as write
    from sturdymt.tracking import registry
    from sturdymt.tracking.store import model_folder
    from sturdymt.workspace import Workspace

    if not (folder or register):
        raise UserError("Say where it should go: a new folder, --register NAME, or both.")
    if register is not None and not re.fullmatch(r"\w[\w.-]{0,99}", register):
        raise UserError(f"{register!r} cannot name a model. Use letters, digits, dots and dashes.")
    with model_folder(model) as source, TemporaryDirectory() as scratch:
        workspace = Workspace.nearest(source.resolve())
        history = registry.history(workspace, model)
        if folder:
            write(source, folder, history, int8)
            print(folder)
        if register:
            write(source, packed := Path(scratch, "model"), history, int8, any_kind=True)
            decoding = Decoding(beam=beam, length_penalty=length_penalty)
            print(registry.register(workspace, register, packed, decoding, history and history.run_id))
