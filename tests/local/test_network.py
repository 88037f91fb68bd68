import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from specc import UsageError
from specc.local import network
from tests.support.local_runs import private_network, require, watch
from tests.support.projects import SPEC

JOBSET = {"metadata": {"name": "job"}, "spec": {"replicatedJobs": [{"name": "node"}]}}
# The addresses that this process and its parent listen on.
LISTENERS = """
import contextlib, json, os
inodes = set()
for pid in (os.getpid(), os.getppid()):
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(OSError):
            inodes.add(os.readlink(f"/proc/{pid}/fd/{name}"))
tables = [path for path in ("/proc/net/tcp", "/proc/net/tcp6") if os.path.exists(path)]
rows = [line.split() for path in tables for line in open(path)]
print(json.dumps({"hosts": [r[1].split(":")[0] for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in inodes]}))
"""
JOINS = {
    "torch": ("import torch.distributed as d; d.init_process_group('gloo')", "d.barrier()"),
    "jax": (
        "import os, jax; e = os.environ; jax.distributed.initialize(e['JAX_COORDINATOR_ADDRESS'], 2, "
        "int(e['JAX_PROCESS_ID'])); jax.devices()",
        "",
    ),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("job-node-0-0.job:29500", "127.0.0.1:7"),
        ("a,job-node-0-11.job.team.svc.cluster.local:80", "a,127.0.0.1:80"),
        ("job-node-0-0.job:295001", "127.0.0.1:295001"),
        ("other-node-0-0.other:29500 job", "other-node-0-0.other:29500 job"),
    ],
)
def test_pod_names_become_loopback(text, expected):
    assert network.to_loopback(text, JOBSET, 7) == expected


def test_a_port_that_is_reserved_or_in_use_is_not_handed_out(monkeypatch):
    with network.reserved_port() as port:
        monkeypatch.setattr(network, "_PORTS", [port] * 200)
        with pytest.raises(UsageError, match="no free port"), network.reserved_port():
            pass
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UsageError), network.reserved_port():
        pass


def test_two_runs_of_one_job_at_once_do_not_collide(project):
    script = """
        import json, os, socket, time
        address = os.environ["DMLC_TRACKER_URI"], int(os.environ["DMLC_TRACKER_PORT"])
        with socket.create_server(address):
            open(f"{os.environ['MET']}/{os.getpid()}", "w").close()
            while len(os.listdir(os.environ["MET"])) < 2:
                time.sleep(0.01)
        print(json.dumps({"host": address[0]}))
    """
    (project.root / "met").mkdir()
    keys = {"framework": "xgboost", "script": "train", "timeout": "60s", "env": {"MET": str(project.root / "met")}}
    project.write({SPEC: keys, "train.py": script})

    with ThreadPoolExecutor() as pool:
        assert [done.reports for done in pool.map(watch, [SPEC, SPEC])] == [[{"host": "127.0.0.1"}]] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("framework", JOINS)
def test_frameworks_listen_on_loopback_alone(run, framework):
    require(framework)

    first, _ = run({"framework": framework, "nodes": 2}, LISTENERS.join(JOINS[framework])).reports

    assert len(first["hosts"]) >= 2, "the rendezvous and the collectives"
    assert all(host.endswith("0100007F") for host in first["hosts"])


@pytest.mark.parametrize(
    "keys",
    [{"framework": "mpi", "scheduler": "volcano"}, {"framework": "deepspeed", "runtime": "deepspeed-distributed"}],
    ids=["gang", "stock runtime"],
)
def test_mpirun_starts_a_rank_for_each_slot(project, keys):
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    text = "it's $$ $(X)"
    spec = keys | {"nodes": 2, "processes": 2, "script": "train", "args": [text], "env": {"X": text}, "timeout": "60s"}
    project.write(
        {SPEC: spec, "train.py": "import os, sys; os.write(1, f\"{sys.argv[1]}{os.environ['X']}\\n\".encode())"}
    )

    done = project.specc("run", SPEC, **private_network())

    ranks = sorted(line for line in done.stdout.splitlines() if not line.startswith("launcher"))
    assert ranks == [f"rank-{rank} | {text}{text}" for rank in range(4)], done.stderr
