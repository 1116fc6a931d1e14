"""The entry point: registers the commands and turns a user's mistake into a short message."""

import atexit
import gc
import signal
import sys

import typer

from sturdymt.cli.audit import audit
from sturdymt.cli.doctor import doctor
from sturdymt.cli.errors import errors
from sturdymt.cli.export import export
from sturdymt.cli.judge import judge
from sturdymt.cli.noise import noise
from sturdymt.cli.prepare import prepare
from sturdymt.cli.report import report
from sturdymt.cli.score import score
from sturdymt.cli.sweep import job, stage, sweep, train
from sturdymt.cli.translate import translate
from sturdymt.cli.workspace import init, ui
from sturdymt.environment import collect_less
from sturdymt_models.errors import UserError

app = typer.Typer(
    help="Measure how much noise hurts a translation model, and train models that survive it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (audit, init, prepare, sweep, train, report, export, translate, noise, errors, score, ui, doctor):
    app.command()(command)
app.add_typer(judge, name="judge")
for internal in (stage, job):
    app.command(hidden=True)(internal)


def main() -> None:
    # A scheduler's SIGTERM, or a closed terminal, ends a command as cleanly as Ctrl-C. nohup's choice stands.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    collect_less()
    atexit.register(gc.freeze)  # spares a last scan of everything
    try:
        app()
    except UserError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        if not error.strerror:
            raise
        sys.exit(f"error: {error.strerror}{f': {error.filename}' if error.filename else ''}.")
