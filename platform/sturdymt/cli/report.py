"""`sturdy report`."""

import os
from typing import Annotated

import typer


def report(name: Annotated[str, typer.Argument(metavar="NAME", help="The sweep's name, as in reports/NAME.")]) -> None:
    """Make a finished sweep's report again from its stored scores, and print the page's path. Trains nothing.

    Example: sturdy report methods
    """
    from sturdymt.report.record import load_sweep
    from sturdymt.report.writing import write_report
    from sturdymt.workspace import Workspace

    workspace = Workspace.find()
    name = name.removeprefix("reports/").removesuffix("/")  # as a shell completes it
    load_sweep(workspace, name)  # before the name makes a lock's file
    with workspace.lock(f"report-{name}"):
        folder = write_report(workspace, *load_sweep(workspace, name), None, afresh=True)
    print(os.path.relpath(folder / "index.html"))
