"""What a running sweep shows: a line for each thing made, a bar for each model at work, and the tables."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table as Grid
from rich.text import Text

from sturdymt.cli.console import console, progress
from sturdymt.data.store import Stored
from sturdymt.environment import ray_job
from sturdymt.files import written_aside
from sturdymt.redaction import redact
from sturdymt.report.blocks import Cell, Table
from sturdymt.storage import Storage
from sturdymt.trial.folder import Trial
from sturdymt.trial.work import Update
from sturdymt.workspace import Workspace

QUIET_SECONDS = 30  # between progress lines where there is no terminal to draw bars on


class SweepDisplay:
    def __init__(self, bars: Progress) -> None:
        self._bars, self._last_line = bars, time.monotonic()
        self._tasks: dict[Trial, TaskID] = {}
        self._stages: dict[Trial, str] = {}
        self._preparing = bars.add_task("preparing data", total=None)
        self._all = bars.add_task("models", visible=False)

    def made(self, stored: Stored) -> None:
        self._bars.advance(self._preparing)
        if not stored.path.name.startswith(("dev-", "test-")):  # dozens, and their rates are in the tables
            counts = {key: value for key, value in stored.summary.items() if value}
            facts = ", ".join(f"{key.replace('_', ' ')} {round(value, 3):,}" for key, value in counts.items())
            console.print(f"made {stored.path}: {facts}")

    def planned(self, trials: list[Trial]) -> None:
        self._bars.update(self._preparing, visible=False)
        trained = sum(trial.trained for trial in trials)
        console.print(f"models: {len(trials) - trained} to train, {trained} already trained")
        self._bars.reset(self._all, total=len(trials), completed=sum(trial.done for trial in trials), visible=True)

    def waiting(self, text: str) -> None:
        self._bars.update(self._preparing, description=text, completed=0)

    def updated(self, trial: Trial, update: Update) -> None:
        if trial not in self._tasks:
            self._tasks[trial] = self._bars.add_task("")
        text = f"{update.stage} {trial.label}"
        if update.points:
            text += f", loss {update.points[-1]['loss']:.2f}, {update.points[-1]['tokens_per_second']:,.0f} tokens/s"
        if self._stages.get(trial) != update.stage:  # its time left starts afresh
            self._bars.reset(self._tasks[trial], completed=update.done)
        self._stages[trial] = update.stage
        self._bars.update(self._tasks[trial], description=text, completed=update.done, total=update.total)
        if update.stage == "waiting":
            self.say(f"{trial.name} waits for another sweep that is making it, or that was killed just now.")
        elif update.stage == "restarting":
            self.say(f"{trial.name} stopped unexpectedly. It restarts from its last checkpoint when there is room.")
        elif self._bars.disable and time.monotonic() - self._last_line > QUIET_SECONDS:
            self.say(f"{text}: {update.done}/{update.total}")

    def ended(self, trial: Trial, error: str | None) -> None:
        self._count(trial)
        if error:
            self.say(f"failed: {trial.name}. {error}")
        elif trial.config.learns_noise:
            accuracy = trial.generation.measures("dev").get("realism_accuracy")
            told = (
                "too few sentences changed to test realism"
                if accuracy is None
                else f"told from real noise {accuracy:.0%} of the time"
            )
            self.say(f"finished {trial.name}: on dev, {told}")
        else:
            dev = (f"{s.bleu:.1f} {c.noise}" for c, s in trial.grid.scores() if c.split == "dev")
            self.say(f"finished {trial.name}: dev BLEU {', '.join(dev)}")

    def stopped(self, trial: Trial, step: int, bleu: float) -> None:
        self._count(trial)
        self.say(f"stopped early: {trial.name}, with a noisy dev BLEU of {bleu:.1f} at step {step:,}")

    def _count(self, trial: Trial) -> None:
        if trial in self._tasks:
            self._bars.remove_task(self._tasks.pop(trial))
        self._bars.advance(self._all)

    def say(self, line: str) -> None:
        console.print(line)
        self._last_line = time.monotonic()


@contextmanager
def sweep_display(workspace: Workspace) -> Iterator[SweepDisplay]:
    """Meanwhile, all that libraries and child processes print goes to a log file."""
    log = workspace.private("logs") / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    stdout, stderr = os.dup(1), os.dup(2)
    with log.open("ab") as file, os.fdopen(stderr, "w", buffering=1, errors="backslashreplace") as screen:
        _redirect(file.fileno(), file.fileno())
        console.file = screen
        logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
        try:
            with progress() as bars:
                yield SweepDisplay(bars)
        except KeyboardInterrupt:
            console.print("\nStopped. Finished models are kept, and the same command goes on from here.")
            raise
        finally:
            _redirect(stdout, stderr)
            console.file = None  # type: ignore[assignment]  # whatever sys.stderr is at the time
            os.close(stdout)
            _keep(log)


def _keep(log: Path) -> None:
    """A job's folder is deleted when it ends, so its log goes to the storage."""
    if not (text := redact(log.read_text(errors="replace"))):
        log.unlink()
        return
    with suppress(Exception):  # a full disk or a lost storage has been reported already
        with written_aside(log) as aside:
            aside.write_text(text)
        if job := ray_job():
            Storage.required().put(log, Path("jobs", job, "log.txt"))


def _redirect(stdout: int, stderr: int) -> None:
    for stream, target in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.flush()
        os.dup2(target, stream.fileno())


def print_tables(tables: Iterable[Table]) -> None:
    out = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 1000)
    legends: dict[str, None] = {}
    for table in tables:
        names, *numbers = zip(*table.rows, strict=True)
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        grid.add_column(table.header[0], overflow="fold")
        columns = [_aligned(cells) for cells in numbers]
        for heading, cells in zip(table.header[1:], columns, strict=True):
            # As narrow as its numbers, so that a long heading wraps and no number is cut short.
            grid.add_column(heading, width=max(len(cells[0]), *map(len, heading.split())), overflow="fold")
        for name, *row in zip(names, *columns, strict=True):
            grid.add_row(name.text, *row)
        out.print(f"\n{table.title}", style="bold")
        out.print(grid)
        out.print(table.note, style="dim")
        legends[table.legend] = None
    for legend in filter(None, legends):
        out.print(f"\n{legend.replace('Bold', '*')}", style="dim")


def _aligned(cells: Sequence[Cell]) -> list[Text]:
    """With their digits in line. A pipe loses bold, so that gets a star too."""
    ends = [f"{'*' * cell.bold}{cell.marks} {cell.aside}".rstrip() for cell in cells]
    left, right = max(len(cell.text) for cell in cells), max(map(len, ends))
    return [
        Text.assemble((cell.text.rjust(left), "bold" if cell.bold else ""), (end.ljust(right), "dim"))
        for cell, end in zip(cells, ends, strict=True)
    ]
