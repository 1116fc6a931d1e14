"""A real cluster on one machine: two Ray nodes in namespaces of their own, MLflow on PostgreSQL, and SeaweedFS.

The test run's own network namespace plays the laptop and hosts the servers. A bridge joins it to the nodes, and has
no route to anywhere else. A node sees neither the laptop's files nor the other node's.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
import requests

LAPTOP, HEAD, WORKER = "10.77.0.1", "10.77.0.2", "10.77.0.3"


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, **options)


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=5).ok


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Servers:
    def __init__(self, folder, stack, wait_for):
        self.folder, self._stack, self._wait_for = folder, stack, wait_for
        self.tracking = f"http://{LAPTOP}:5000"
        self.secrets = {"AWS_ACCESS_KEY_ID": secrets.token_hex(10), "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20)}
        self.environment = self.secrets | {
            "AWS_ENDPOINT_URL": f"http://{LAPTOP}:8333",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def spawn(self, name, *command, **options):
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=self.folder, **options)
        self._stack.callback(kill_tree, process)
        return process

    def start_postgres(self, binaries):
        data, user = self.folder / "postgres", {"user": "nobody"}
        data.mkdir()
        shutil.chown(data, **user)
        call(binaries / "initdb", "-D", data, "-U", "mlflow", "--no-sync", "-A", "trust", cwd=data, **user)
        server = self.spawn("postgres", binaries / "postgres", "-D", data, "-k", data, "-h", "127.0.0.1", **user)
        self._stack.callback(lambda: (server.send_signal(signal.SIGINT), server.wait()))
        self._wait_for(lambda: not subprocess.run([binaries / "pg_isready", "-qh", "127.0.0.1"]).returncode, server)

    def start_mlflow(self):
        store = ("--backend-store-uri", "postgresql+psycopg2://mlflow@127.0.0.1/postgres")
        options = ("--artifacts-destination", self.folder / "artifacts", "--host", LAPTOP, "--workers", 1)
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        self._mlflow = self.spawn("mlflow", "mlflow", "server", *store, *options, env=environment)
        self._wait_for(lambda: answers(f"{self.tracking}/health"), self._mlflow)

    def kill_mlflow(self):
        kill_tree(self._mlflow)

    def start_s3(self):
        (self.folder / "s3").mkdir(exist_ok=True)
        options = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256 -volume.max=0"
        command = (
            "weed",
            "-logtostderr",
            "server",
            "-dir=s3",
            *options.split(),
            "-s3",
            f"-s3.ip.bind={LAPTOP}",
            "-s3.port.iceberg=0",
        )
        server = self._s3 = self.spawn("s3", *command, env=os.environ | self.secrets)
        self._wait_for(lambda: answers(f"http://{LAPTOP}:8333/healthz"), server)

    def kill_s3(self):
        self._s3.terminate()
        self._s3.wait()

    @property
    def s3(self):
        import s3fs

        key, secret = self.secrets.values()
        endpoint = self.environment["AWS_ENDPOINT_URL"]
        return s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False)

    def runs(self, experiment):
        from mlflow import MlflowClient

        client = MlflowClient(self.tracking)
        return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


class Cluster:
    def __init__(self, servers, hidden, wait_for):
        self.address, self.token = f"http://{HEAD}:8265", secrets.token_hex(32)
        self.environment = servers.environment | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token}
        self._servers, self._hidden, self._wait_for = servers, hidden, wait_for
        self._nodes, self._started = {}, 0

    def start(self, address=WORKER):
        self._started += 1
        name = f"node{self._started}"
        home = self._servers.folder / name
        home.mkdir()
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the clouds' metadata services
        private = tempfile.mkdtemp(prefix="n", dir=self._servers.folder.parent)
        role = f"--head --dashboard-host={HEAD}" if address == HEAD else f"--address={HEAD}:6379"
        script = f"""
            read ready && mount -t tmpfs none "$1" && mount -t tmpfs none "$2"
            ip link set lo up && ip addr add {address}/24 dev {name} && ip link set {name} up
            exec ray start --block {role} --node-ip-address={address} --num-cpus=1 --temp-dir="$2/ray" \
                --object-store-memory=100000000 --disable-usage-stats
        """
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("STURDY", "MLFLOW_TRACKING"))}
        environment |= self.environment | {"HOME": str(home), "TMPDIR": private}
        # So that a lost node is noticed in seconds.
        environment |= {"RAY_health_check_period_ms": "1000", "RAY_health_check_timeout_ms": "5000"}
        isolated = ("unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")
        command = (*isolated, "bash", "-ec", script, "node", self._hidden, private)
        node = self._nodes[address] = self._servers.spawn(name, *command, env=environment, stdin=subprocess.PIPE)
        node.link = f"to-{name}"
        self._wait_for(lambda: psutil.Process(node.pid).children(), node)
        call("ip", "link", "add", node.link, "type", "veth", "peer", "name", name, "netns", node.pid)
        call("ip", "link", "set", node.link, "master", "bridge0", "up")
        call("ip", "neigh", "flush", "all")
        node.stdin.write(b"go\n")
        node.stdin.close()
        self._wait_for(lambda: "Ray runtime started" in (home.parent / f"{name}.log").read_text(), node)

    def kill_node(self):
        node = self._nodes[WORKER]
        call("ip", "link", "delete", node.link)  # first, so that nothing can say goodbye
        kill_tree(node)

    def processes(self, text, address):
        """Those on a node whose command line holds `text`."""
        found = []
        for process in psutil.Process(self._nodes[address].pid).children(recursive=True):
            with suppress(psutil.Error):
                if text in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def ranks(self):
        return [self.processes("ray::RayTrainWorker", address) for address in (HEAD, WORKER)]

    def driver(self):
        return self.processes("-m sturdymt job", HEAD)[-1]

    def logs(self):
        for node in self._nodes.values():
            inside = psutil.Process(node.pid).children()[0]
            logs = Path(f"/proc/{inside.pid}/root{inside.environ()['TMPDIR']}/ray").glob("session_2*/logs/*.*")
            yield from (file for file in logs if file.is_file())


@pytest.fixture(scope="session")
def servers(wait_for):
    if os.getuid() or [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] != ["lo"]:
        pytest.fail("These tests build a network of their own, which needs root.")
    postgres = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *map(Path, filter(None, [shutil.which("initdb")]))]
    if not (postgres and shutil.which("weed") and shutil.which("ip")):
        pytest.fail("These tests need PostgreSQL, SeaweedFS (weed) and iproute2. See docs/cluster.md.")
    call("ip", "link", "add", "bridge0", "address", "02:00:00:00:00:01", "type", "bridge")
    call("ip", "addr", "add", f"{LAPTOP}/24", "dev", "bridge0")
    call("ip", "link", "set", "bridge0", "up")
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="c", dir="/tmp")))
        (top / "servers").mkdir()
        top.chmod(0o755)
        servers = Servers(top / "servers", stack, wait_for)
        servers.start_postgres(postgres[0].parent)
        servers.start_s3()
        servers.s3.mkdir("bucket")
        servers.start_mlflow()
        yield servers


@pytest.fixture(scope="module")
def cluster(servers, tmp_path_factory, wait_for):
    cluster = Cluster(servers, tmp_path_factory.getbasetemp(), wait_for)
    cluster.start(HEAD)
    cluster.start(WORKER)
    yield cluster
    for node in cluster._nodes.values():
        kill_tree(node)
