"""The deployment files, as far as they can be checked with no container engine, Kubernetes or SLURM."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import yaml

from sturdymt.environment import _PRIVATE

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "deploy"
DOCKERFILE = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", " ")
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
JOB = yaml.safe_load((DEPLOY / "rayjob.yaml").read_text())["spec"]
CLUSTER = JOB["rayClusterSpec"]
NODES = [group["template"]["spec"] for group in (CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"])]
PODS = [JOB["submitterPodTemplate"]["spec"], *NODES]
SECRET = re.compile("PASSWORD|TOKEN|SECRET|KEY")


def instructions(name):
    return [shlex.split(rest) for rest in re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def test_the_image_reports_to_nobody():
    environment = dict(pair.split("=", 1) for pairs in instructions("ENV") for pair in pairs)
    assert environment.items() >= _PRIVATE.items()
    assert f"echo '{{}}' > {environment['HOME']}/ray_bootstrap_config.yaml" in DOCKERFILE


def test_the_build_sees_only_what_the_package_is_made_of():
    rules = [line for line in (CHECKOUT / ".dockerignore").read_text().splitlines() if line and line[0] != "#"]
    linked = {str(link.resolve().relative_to(CHECKOUT)) for link in CHECKOUT.glob("platform/sturdymt/template/*")}
    package = {"LICENSE", "README.md", "constraints.txt", "models", "platform", "pyproject.toml"}
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule[0] == "!"} == package | linked


def test_the_image_and_the_pods_do_not_run_as_root():
    user = int(instructions("USER")[-1][0].split(":")[0])
    assert user != 0
    for pod in PODS:
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["securityContext"]["runAsUser"] == user  # any other has no home in the image
        assert all(not container["securityContext"]["allowPrivilegeEscalation"] for container in pod["containers"])


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert sorted(ports) == [f"127.0.0.1:{port}:{port}" for port in (5000, 8265, 8333)]


def test_compose_has_no_default_secret_and_the_manual_generates_each(tmp_path, run):
    secrets = [
        value for service in SERVICES.values() for name, value in service["environment"].items() if SECRET.search(name)
    ]
    required = [re.fullmatch(r"\$\{(\w+):\?.+\}", value) for value in secrets]
    assert all(required)
    assert not any("$" in str(service.get("command")) for service in SERVICES.values())

    tool("openssl")
    (command,) = re.findall(r"^\(umask.*?\)$", (CHECKOUT / "docs/deployment.md").read_text(), re.MULTILINE | re.DOTALL)
    file = tmp_path / "deploy/.env"
    file.parent.mkdir()
    run(tmp_path, "bash", "-c", command)
    first = file.read_text()
    made = dict(line.split("=") for line in first.splitlines())
    assert made.keys() == {match[1] for match in required}
    assert len({value for value in made.values() if len(value) >= 32}) == len(made)
    assert file.stat().st_mode & 0o077 == 0
    run(tmp_path, "bash", "-c", command, check=False)
    assert file.read_text() == first  # PostgreSQL keeps the password that it was first given


def test_the_ray_job_has_a_token_shared_memory_and_secrets_by_reference():
    assert CLUSTER["authOptions"] == {"mode": "token"}
    assert f"ray=={CLUSTER['rayVersion']}" in (CHECKOUT / "constraints.txt").read_text().split()
    assert shlex.split(JOB["entrypoint"])[:-1] == ["sh", "-c"]
    for pod in NODES:
        (container,) = pod["containers"]
        assert container["envFrom"] == [{"secretRef": {"name": "sturdymt"}}]
        assert not [entry for entry in container.get("env", ()) if SECRET.search(entry["name"]) and "value" in entry]
        (name,) = [mount["name"] for mount in container["volumeMounts"] if mount["mountPath"] == "/dev/shm"]
        assert {"name": name, "emptyDir": {"medium": "Memory"}} in pod["volumes"]


@pytest.mark.parametrize(("linter", "file"), [("hadolint", "Dockerfile"), ("shellcheck", "deploy/sweep.sbatch")])
def test_the_linter_finds_nothing(run, linter, file):
    run(CHECKOUT, tool(linter), file)


def test_compose_accepts_the_files_only_with_secrets(run):
    command = [tool("docker-compose"), "--env-file", os.devnull, "-f", "compose.yaml", "-f", "compose.gpu.yaml"]
    command += ["config", "--format", "json"]
    bare = {"PATH": os.environ["PATH"]}
    refused = run(DEPLOY, *command, env=bare, check=False)
    assert refused.returncode != 0 and "generate deploy/.env" in refused.stderr
    secrets = dict.fromkeys(("POSTGRES_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY", "RAY_AUTH_TOKEN"), "x")
    services = json.loads(run(DEPLOY, *command, env=bare | secrets).stdout)["services"]
    assert services["ray-head"]["build"] == services["ray-worker"]["build"]
    assert services["ray-worker"]["build"]["args"]["TORCH"].startswith("cu")


def test_the_pods_fit_the_schema_of_kubernetes(tmp_path, run):
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": pod} for pod in PODS]
    (tmp_path / "pods.yaml").write_text("\n---\n".join(map(json.dumps, pods)))
    run(tmp_path, tool("kubernetes-validate"), "--strict", "pods.yaml")


# Stand-ins for the commands that the SLURM script calls. Each notes in the current folder what it was given.
STAND_INS = {
    "srun": 'while [[ $1 == --* ]]; do shift; done; exec "$@"',
    "ray": """
        case "$*" in
          list*) for node in *.node; do [[ ! -e $node ]] || echo "-   node_ip: 127.0.0.7"; done ;;
          *--head*) echo $$ >>pids; cat ~/ray_bootstrap_config.yaml ~/.aws/config >home; echo "$*" >head.node
                    exec sleep 60 ;;
          *) echo $$ >>pids; [[ $WORKER != crashes ]] || exit 1
             [[ $WORKER == hangs ]] || { sleep 0.3; echo "$*" >worker.node; }; exec sleep 60 ;;
        esac""",
    "sturdy": """
        echo $$ >>pids; echo "$RAY_AUTH_TOKEN" >>tokens; printf '%s\\n' *.node "$@" >sweep
        [[ $STATUS != never ]] || exec sleep 60
        exit $STATUS""",
}


@pytest.fixture
def slurm(tmp_path):
    """Starts the script as the batch step of a job on two nodes, and checks what it leaves behind."""
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    home = tmp_path / "my home"
    (home / ".aws").mkdir(parents=True)
    (home / ".aws/config").write_text("[default]\n")
    environment = {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "WORKER": "joins",
        "SLURMD_NODENAME": "first",
        "SLURM_JOB_NUM_NODES": "2",
        "STURDY_STORAGE": "x",
        "MLFLOW_TRACKING_URI": "x",
    }

    def start(**variables):
        for name in ("head.node", "worker.node", "sweep"):
            (tmp_path / name).unlink(missing_ok=True)
        command = [DEPLOY / "sweep.sbatch", "methods", "data.train=my corpus"]
        return subprocess.Popen(command, cwd=tmp_path, env=environment | variables, stderr=subprocess.PIPE, text=True)

    def finish(job):
        errors = job.communicate(timeout=30)[1]
        assert not any(psutil.pid_exists(int(pid)) for pid in read("pids").split())
        assert not Path(re.search(r"--temp-dir=(\S+)", read("head.node"))[1]).exists()
        assert sorted(home.rglob("*")) == [home / ".aws", home / ".aws/config"]
        return job.returncode, errors

    def read(name):
        return (tmp_path / name).read_text() if (tmp_path / name).exists() else ""

    return SimpleNamespace(start=start, finish=finish, read=read)


def test_a_pre_empted_slurm_job_cleans_up_and_its_next_attempt_passes_the_status_on(slurm):
    job = slurm.start(STATUS="never")
    while job.poll() is None and not slurm.read("sweep"):
        time.sleep(0.05)
    job.terminate()
    assert slurm.finish(job) == (143, "")

    assert slurm.finish(slurm.start(STATUS="3")) == (3, "")
    port, job_port = re.search(r"--port=(\d+).*--dashboard-port=(\d+)", slurm.read("head.node")).groups()
    assert f"--address=127.0.0.7:{port}" in slurm.read("worker.node")
    assert slurm.read("sweep").splitlines() == [
        *("head.node", "worker.node"),  # both had joined
        *("sweep", "methods", "data.train=my corpus", "--address", f"http://127.0.0.1:{job_port}"),
    ]
    assert slurm.read("home") == "{}\n[default]\n"
    assert len({token for token in slurm.read("tokens").split() if len(token) == 64}) == 2


@pytest.mark.parametrize(
    ("worker", "seconds", "cause"), [("crashes", "30", "Ray did not start"), ("hangs", "2", "of 2 nodes joined")]
)
def test_a_slurm_job_runs_no_sweep_without_all_its_nodes(slurm, worker, seconds, cause):
    status, errors = slurm.finish(slurm.start(WORKER=worker, STURDY_JOIN_SECONDS=seconds))
    assert status == 1 and cause in errors
    assert not slurm.read("sweep")
