"""Start the trainers as a cluster would: one process per node, with the variables that Trainer injects."""

import json
import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HOST = "127.0.0.1"
TIMEOUT = 240


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def run_nodes(nodes, logs):
    """Run (command, env) pairs side by side, and return all ranks' metrics in order of rank."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("JAX_", "XLA_", "PET_", "SPECC_"))}
    processes = []
    try:
        for index, (command, env) in enumerate(nodes):
            with (logs / f"{index}.out").open("w") as out, (logs / f"{index}.err").open("w") as err:
                processes.append(
                    subprocess.Popen(command, env=inherited | env, cwd=HERE.parents[1], stdout=out, stderr=err)
                )
        deadline = time.monotonic() + TIMEOUT
        while None in (codes := [p.poll() for p in processes]) and not any(codes):
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
    finally:
        for process in processes:
            process.terminate()  # Not kill: torchrun has workers to stop.
        for process in processes:
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()  # JAX takes SIGTERM for a notice of preemption, and carries on.
                process.wait()
    if set(codes) != {0}:
        output = "\n".join(f"--- {log.name}\n{log.read_text()}" for log in sorted(logs.iterdir()))
        raise ChildProcessError(f"exit codes {codes}\n{output}")

    metrics = []
    for log in logs.glob("*.out"):
        lines = log.read_text().splitlines()
        assert lines[-1].startswith("{"), "the last line should hold the metrics"
        metrics += [json.loads(line) for line in lines if line.startswith("{")]
    return sorted(metrics, key=lambda line: line["rank"])


def require(*modules):
    for module in modules:
        if find_spec(module) is None:
            pytest.skip(f"{module} is not installed")


@pytest.fixture(scope="session")
def jax_job(tmp_path_factory):
    require("jax", "flax", "optax")

    def run(module, *args, nodes=1, devices=1):
        coordinator = f"{HOST}:{free_port()}"
        env = {
            "JAX_NUM_PROCESSES": str(nodes),
            "JAX_COORDINATOR_ADDRESS": coordinator,
            "JAX_COORDINATOR_BIND_ADDRESS": coordinator,
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": str(devices),
        }
        command = [sys.executable, "-m", f"trainers.{module}", *args]
        pods = [(command, env | {"JAX_PROCESS_ID": str(node)}) for node in range(nodes)]
        return run_nodes(pods, tmp_path_factory.mktemp("logs"))

    return run


@pytest.fixture(scope="session")
def torch_job(tmp_path_factory):
    require("torch", "numpy")

    def run(*args, checkpoints, processes=1):
        """Run torch_ddp on as many nodes as there are checkpoint folders, one for each."""
        env = {
            "PET_NNODES": str(len(checkpoints)),
            "PET_NPROC_PER_NODE": str(processes),
            "PET_MASTER_ADDR": HOST,
            "PET_MASTER_PORT": str(free_port()),
            "SPECC_RUN": "run-1",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "CUDA_VISIBLE_DEVICES": "",
            "OMP_NUM_THREADS": "1",
        }
        command = [sys.executable, HERE / "loopback_torchrun.py", "-m", "trainers.torch_ddp", *args]
        pods = [
            ([*command, f"--checkpoint-dir={folder}"], env | {"PET_NODE_RANK": str(node)})
            for node, folder in enumerate(checkpoints)
        ]
        return run_nodes(pods, tmp_path_factory.mktemp("logs"))

    return run
