"""MPI runtimes, where most of a TrainJob reaches the launcher alone."""

import re
from collections.abc import Iterator

from specc.catalog.trainer_parts import SSHD_WRAPPER
from specc.checks.places import JOBSET_SPEC, RUNTIME, TRAINER
from specc.diagnostics import WARNING, Finding, Rule
from specc.kube.runtimes import dig, named
from specc.pods import Expansion
from specc.resolve.mpi import MPI_HOSTS

MPI_RUNTIME = Rule(
    "mpi-runtime",
    WARNING,
    "An MPI runtime needs exactly one launcher, and a success policy, since its hosts' sshd never ends.",
)


def check_mpi_runtime(expansion: Expansion) -> Iterator[Finding]:
    request = expansion.request
    if expansion.policy != "mpi" or not (launcher := request.pod_set("launcher")):
        return
    if launcher.count > 1:
        message = f"this starts {launcher.count} launchers, each of which runs the whole job"
        yield MPI_RUNTIME.found(
            (RUNTIME, "spec", "mlPolicy", "numNodes"), message, "keep it 1; the TrainJob sets the hosts"
        )
    success = dig(expansion.jobset, "spec", "successPolicy")
    targets = success.get("targetReplicatedJobs") or ["launcher", "node"]
    if request.pod_set("node") and (
        "launcher" not in targets or ("node" in targets and success.get("operator") != "Any")
    ):
        help = "add 'successPolicy: {operator: All, targetReplicatedJobs: [launcher]}'"
        yield MPI_RUNTIME.found(
            (*JOBSET_SPEC, "successPolicy"), "this job never completes: it waits for sshd to end", help
        )


def check_mpi_job(expansion: Expansion) -> Iterator[Finding]:
    request = expansion.request
    trainer, hosts, launcher = request.trainer or {}, request.pod_set("node"), request.pod_set("launcher")
    if expansion.policy != "mpi" or not (hosts and launcher):
        return
    host, launching = hosts.container() or {}, launcher.container() or {}
    if trainer.get("image", host.get("image")) != host.get("image"):
        message = f"this image reaches the launcher only; the other hosts run {host.get('image')}"
        yield MPI_HOSTS.found((*TRAINER, "image"), message, "put the image in the runtime, for both jobs")
    if not request.policy.get("runLauncherAsNode"):
        if "resourcesPerNode" in trainer and dig(host, "resources") != dig(launching, "resources"):
            message = "without runLauncherAsNode, these resources reach the launcher only, which does not train"
            yield MPI_HOSTS.found(
                (*TRAINER, "resourcesPerNode"), message, "set them in the runtime's node job", on_key=True
            )
    elif trainer.get("numNodes") == 1:
        help = "for one host, use a runtime with the launcher job alone"
        yield MPI_HOSTS.found((*TRAINER, "numNodes"), "numNodes 1 gives two hosts: the launcher and one node", help)
    text = " ".join([*launching.get("command", ()), *launching.get("args", ())])
    restores = request.policy.get("runLauncherAsNode") and SSHD_WRAPPER[-1] in host.get("command", ())
    forwards = restores or named(launching.get("env"), "OMPI_MCA_mca_base_env_list")
    if re.search(r"\bmpi(run|exec)\b", text) and not forwards and not re.search(r"\s-x\s+\W*\$|env_list", text):
        for index, entry in enumerate(trainer.get("env", ())):
            name = entry["name"]
            is_own = name.startswith(("OMPI_", "PMIX_", "SPECC_")) or "fieldRef" in dig(entry, "valueFrom")
            if not is_own and not re.search(rf"\b{re.escape(name)}\b", text):
                message = f"ranks on the other hosts will not see {name}"
                yield MPI_HOSTS.found((*TRAINER, "env", index, "name"), message, f"pass '-x {name}' to mpirun")
