"""Progress bars and messages. They go to stderr, so stdout holds results alone."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column

# Markup is off because messages quote users' text and paths.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress(hidden: bool = False) -> Progress:
    """Bars that show on a terminal and leave nothing behind."""
    return Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True, overflow="ellipsis")),
        BarColumn(12),
        MofNCompleteColumn(table_column=Column(no_wrap=True, justify="right")),
        TimeRemainingColumn(compact=True, table_column=Column(no_wrap=True)),
        expand=True,
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=hidden or not console.is_terminal,
    )
