"""What an audit's report says."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sturdymt.auditing.faults import FAULTS
from sturdymt.auditing.run import Audit
from sturdymt.auditing.scoring import COLUMNS, MODEL, PREPROCESSED, Finding
from sturdymt.report.blocks import (
    Block,
    Curves,
    Example,
    Marked,
    Plot,
    Points,
    Section,
    Series,
    Table,
    percent,
    text_table,
)
from sturdymt.report.examples import LONGEST, marked
from sturdymt.report.groups import grouped

WORST, FAULTY = "Sentences that noise broke most", "Faulty outputs"
QUOTING = (WORST, FAULTY)
EXAMPLES = 5
_SCORES = {
    "bleu": ("BLEU", ".1f"),
    "chrf": ("chrF", ".1f"),
    "retention": ("retention", ".0%"),
    "consistency": ("consistency", ".1f"),
    "bleu_gain": ("BLEU gain", "+z.1f"),
    "bleu_gain_p": ("its p", ".3f"),
}
_MEANING = (
    "Retention is the BLEU on noisy text over that on clean text. Consistency is the BLEU between the outputs for the "
    "two, and needs no reference. A constant output would maximise both. The last six columns count lines."
)


def tables(audit: Audit) -> Iterator[Table]:
    for system, found in grouped(audit.findings, lambda finding: finding.system).items():
        held = dict.fromkeys(name for finding in found for name in finding.values)
        shown = {name: form for name, form in _SCORES.items() if name in held}
        shown |= {name: (name, ".3g") for name in held if name not in COLUMNS and not name.startswith("bleu_")}
        shown |= {name: (name, ",") for name in FAULTS}
        rows = (
            [f.text.label, "" if f.text.achieved_rate is None else f"{f.text.achieved_rate:.1%}"]
            + [format(f.values[name], form) if name in f.values else "" for name, (_, form) in shown.items()]
            for f in found
        )
        title = audit.facts["model"] + ("" if system == MODEL else f", behind {audit.facts['preprocess']}")
        sizes = {f.text.noise.partition(",")[0] if f.text.real else "the source": len(f.outputs) for f in found}
        note = f"Lines: {', '.join(f'{count:,} in {name}' for name, count in sizes.items())}."
        table = text_table(title, ["text", "changed", *(label for label, _ in shown.values())], rows, numeric=True)
        yield replace(table, note=note, legend=_MEANING)


def outline(audit: Audit) -> list[Section]:
    noisy = [finding for finding in audit.findings if finding.system == MODEL and finding.text.clean]
    heaviest = [found[-1] for found in grouped(noisy, lambda finding: finding.text.noise).values()]
    worst = [Section(f.text.label, blocks, folded=f is not heaviest[0]) for f in heaviest if (blocks := [*_worst(f)])]
    faulty = [
        Section(fault, [FAULTS[fault], *blocks], folded=True)
        for fault in FAULTS
        if (blocks := [*_faulty(audit, fault)])
    ]
    sections: dict[str, list[Block]] = {
        "Thresholds that were not met": [Points(audit.breaches)] * bool(audit.breaches),
        "Scores": [*_plot(audit), *tables(audit)],
        WORST: [*worst],
        FAULTY: [*faulty],
        "How this was made": [text_table("Origin", ["what", "value"], audit.facts.items())],
    }
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]


def _plot(audit: Audit) -> Iterator[Plot]:
    grid = [finding for finding in audit.findings if not finding.text.real]
    measure, panels = "bleu" if grid[0].text.references else "consistency", []
    label = _SCORES[measure][0]
    for kind in dict.fromkeys(finding.text.noise for finding in grid if finding.text.clean):
        own = [finding for finding in grid if finding.text.noise == kind or not finding.text.clean]
        series = [
            Series(system, [_point(finding, measure) for finding in found])
            for system, found in grouped(own, lambda finding: finding.system).items()
        ]
        ticks = {rate: percent(rate) for finding in own if (rate := finding.text.rate) is not None}
        panels.append(Curves(f"{kind} noise", "words changed", label, series, ticks, bands=True))
    if panels:
        yield Plot(f"{label} against noise", panels, "Bands are 95% intervals." * (measure == "bleu"))


def _point(finding: Finding, measure: str) -> tuple[float, float, float, float]:
    value = finding.values.get(measure, 100)
    return (
        finding.text.achieved_rate or 0,
        value,
        *(finding.values.get(f"{measure}_{end}", value) for end in ("low", "high")),
    )  # type: ignore[return-value]


def _worst(finding: Finding) -> Iterator[Block]:
    order = np.argsort(-finding.harm, kind="stable")
    for n in [n for n in order if finding.harm[n] > 0 and len(finding.text.sources[n]) <= LONGEST][:EXAMPLES]:
        yield Example(f"Line {n + 1}: chrF falls by {finding.harm[n]:.0f}", _lines(finding, n))


def _faulty(audit: Audit, fault: str) -> Iterator[Block]:
    shown: dict[str, Example] = {}  # by clean source
    for finding in (each for each in audit.findings if each.system != PREPROCESSED):
        for n in (n for n, found in enumerate(finding.faults) if fault in found and len(shown) < EXAMPLES):
            source = (finding.text.clean or finding.text).sources[n]
            if source not in shown and len(source) <= LONGEST:
                shown[source] = Example(f"{finding.text.label}, line {n + 1}", _lines(finding, n))
    yield from shown.values()


def _lines(finding: Finding, n: int) -> dict[str, Marked]:
    text, output, before = finding.text, finding.outputs[n][: 4 * LONGEST], finding.of_clean[n][: 4 * LONGEST]
    reference = {"reference": [(text.references[0][n], False)]} if text.references else {}
    if not text.clean:
        return {"source": [(text.sources[n], False)], **reference, "output": [(output, False)]}
    clean, noisy = text.clean.sources[n], text.sources[n]
    sources = {"clean source": marked(clean, noisy), "noisy source": marked(noisy, clean)}
    return sources | reference | {"output, clean": [(before, False)], "output, noisy": marked(output, before)}
