"""`sturdy doctor`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from sturdymt_models.errors import UserError


def doctor(
    address: Annotated[
        str | None, typer.Option(metavar="URL", help="Check this Ray cluster too, as in http://HEAD:8265.")
    ] = None,
) -> None:
    """Check versions, devices, bf16, disk space, the storage and the tracking server.

    On a cluster, check every node, and run an all-reduce across them. Exits with 1 if a check fails.
    """
    from sturdymt.cli.display import sweep_display
    from sturdymt.environment import ray_job
    from sturdymt.storage import Storage
    from sturdymt.sweep.health import check_cluster, check_machine, check_tracking
    from sturdymt.workspace import Workspace

    with tempfile.TemporaryDirectory() as scratch, sweep_display(Workspace(Path(scratch))) as display:
        display.waiting("checking")
        if ray_job():
            from sturdymt.sweep.connection import job_ray

            with job_ray():
                findings = list(check_cluster())
        else:
            findings = check_machine(Path.cwd(), Storage.required if address else Storage.configured, None)
        findings.append(check_tracking())
    for finding in findings:
        print(f"{'ok' if finding.ok else 'FAIL':4}  {finding.subject}: {finding.text}", flush=True)
    healthy = all(finding.ok for finding in findings)
    if address:
        from sturdymt.sweep.jobs import Jobs

        jobs, usable = Jobs(address), all(finding.ok for finding in findings if finding.subject == "storage")
        print(f"\nThe cluster at {address}:", flush=True)
        with jobs.package() as folder:
            job = jobs.submit("doctor", folder, "doctor", Storage.configured() if usable else None)
        healthy &= jobs.follow(job, print)
    if not healthy:
        if ray_job():
            raise typer.Exit(1)
        raise UserError("A check failed; see the lines that start with FAIL.")
