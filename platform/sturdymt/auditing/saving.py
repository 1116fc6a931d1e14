"""An audit's report in the workspace, and its run in MLflow."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sturdymt.auditing.outline import QUOTING, outline
from sturdymt.auditing.run import Audit
from sturdymt.auditing.scoring import MODEL
from sturdymt.config.sweeps import check_report_name
from sturdymt.files import digest, write_lines
from sturdymt.report.blocks import Heading
from sturdymt.report.latex import latex
from sturdymt.report.markdown import markdown
from sturdymt.report.page import write_pages
from sturdymt.report.record import is_sweep
from sturdymt.report.spreadsheet import write_rows
from sturdymt.report.writing import place_report
from sturdymt.workspace import Workspace
from sturdymt_models.errors import UserError

SENTENCES = "sentences.jsonl"


def check_name(workspace: Workspace, name: str) -> None:
    check_report_name(name)
    if is_sweep(workspace, name):
        raise UserError(f"reports/{name} is a sweep's. Give the audit another --name.")


def write_audit(workspace: Workspace, name: str, audit: Audit) -> Path:
    sections = outline(audit)
    heading = Heading(name, "SturdyMT audit", f"{audit.facts['model']}, {audit.facts['direction']}")
    with workspace.lock(f"report-{name}"), TemporaryDirectory() as scratch:
        built = Path(scratch)
        write_rows(built / "results.csv", (), [audit.facts | row for row in audit.rows])
        write_lines(built / "tables.md", markdown(heading, sections))
        write_lines(built / "tables.tex", latex(sections))
        write_lines(built / SENTENCES, _sentences(audit))
        write_pages(built, heading, sections, QUOTING)
        place_report(built, workspace.report(name))
    return workspace.report(name)


def log_audit(
    workspace: Workspace, name: str, audit: Audit, experiment: str = "sturdymt", send_text: bool = False
) -> str:
    """Gives the run's id. Sentences go to a tracking server only with `send_text`."""
    from sturdymt.tracking.audits import log_run
    from sturdymt.tracking.contents import score_name
    from sturdymt.tracking.store import is_local, tracking_uri

    metrics = {
        score_name(
            "test" if f.system == MODEL else f.system, measure, f.text.noise, None if f.text.real else f.text.rate
        ): value
        for f in audit.findings
        for measure, value in f.values.items()
    }
    clean, folder = audit.findings[0].text, workspace.report(name)
    params = audit.facts | {"lines": str(len(clean.sources)), "text": digest([clean.sources, clean.references])}
    with_text = send_text or is_local(tracking_uri(workspace))
    with TemporaryDirectory() as scratch:
        shutil.copyfile(folder / ("index.html" if with_text else "without-text.html"), Path(scratch, "index.html"))
        for file in ("results.csv", "tables.md", "tables.tex", *[SENTENCES] * with_text):
            shutil.copyfile(folder / file, Path(scratch, file))
        tags = {"sturdy.audit": name, "sturdy.passed": str(audit.passed)}
        return log_run(workspace, experiment, f"{name} ({audit.facts['model']})", params, tags, metrics, Path(scratch))


def _sentences(audit: Audit) -> Iterator[str]:
    for finding in audit.findings:
        where = {"system": finding.system, "noise": finding.text.noise, "rate": finding.text.rate}
        rows = zip(finding.text.sources, finding.outputs, finding.faults, finding.harm.round(2).tolist(), strict=True)
        for line, row in enumerate(rows, start=1):
            own = dict(zip(("source", "output", "faults", "chrf_lost"), row, strict=True))
            yield json.dumps(where | {"line": line} | own, ensure_ascii=False)
