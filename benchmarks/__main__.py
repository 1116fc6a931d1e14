"""Runs the benchmarks, and writes one JSON file for each."""

import json
import sys
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.machine import describe
from sturdymt_models.errors import UserError, unknown

AGAINST_PEERS = ["train", "quality", "sweep", "translate", "search", "grid", "noise", "learned-noise", "audit", "gpu"]
NAMES = [*AGAINST_PEERS, "methods", "parity", "memory", "latency", "convs2s", "mining", "control"]
OUT = Path(__file__).parent / "out"


def main(
    only: Annotated[str, typer.Option(help=f"Some of {','.join(NAMES)}.")] = ",".join(NAMES),
    rounds: Annotated[int, typer.Option(min=1, help="How often each side runs.")] = 3,
) -> None:
    """Run on an otherwise idle machine."""
    names = only.split(",")
    if wrong := [name for name in names if name not in NAMES]:
        raise unknown("benchmark", wrong[0], NAMES)
    OUT.mkdir(exist_ok=True)
    for name in names:
        found = import_module(f"benchmarks.rows.{name.replace('-', '_')}").measure(rounds)
        record = {"name": name, "date": str(date.today()), "hardware": describe(), **found}
        (OUT / f"{name}.json").write_text(f"{json.dumps(record, indent=1)}\n")
        ratios = {"": found, **found.get("cases", {})}.items()
        shown = [f"{case} {result['ratio']:.2f}×".strip() for case, result in ratios if result.get("ratio")]
        print(f"{name}: {', '.join(shown) or found.get('unmeasured', 'done')} ({OUT / name}.json)", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UserError as error:
        sys.exit(f"error: {error}")
