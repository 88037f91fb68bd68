"""Pods that start and never find each other."""

import re
from collections.abc import Iterator

from specc.catalog.frameworks import FRAMEWORKS, default_image
from specc.catalog.trainer_parts import RENDEZVOUS_PORT
from specc.checks.places import JOBSET_SPEC, RUNTIME, TRAINER, TRAINJOB, job_path, pod_path, training_site
from specc.checks.trainer.webhook import reserves_variables
from specc.diagnostics import WARNING, Finding, KeyPath, Rule, plural
from specc.kube.runtimes import INITIALIZERS, STEP_LABEL, dig, named, pod_of, replicated_jobs, step_of
from specc.pods import Expansion
from specc.pods.policies import INJECTED, overwritten_port

IGNORED_SETTING = Rule("ignored-setting", WARNING, "Trainer admits this setting and then drops or overwrites it.")
RENDEZVOUS = Rule(
    "rendezvous",
    WARNING,
    "Trainer points every pod at `JOB-node-0-0.JOB`, and only for a job with `spec.trainer`. If that name does not "
    "resolve or is not set, the pods wait for ever.",
)
STEP_LABEL_MISSING = Rule(
    "step-label",
    WARNING,
    "Trainer finds the trainer and the initializers by a label on the Job's template. Without it there, the "
    "TrainJob's image, command, env and node count are silently ignored.",
)
NO_NODES = Rule("no-nodes", WARNING, "A job of zero nodes or processes completes at once, or fails, without training.")
NO_COMMAND = Rule(
    "no-command", WARNING, "Without a command, a stock image exits at once, and the job completes without training."
)
NO_TORCHRUN = Rule(
    "no-torchrun",
    WARNING,
    "Trainer sets torchrun's `PET_` variables but never adds torchrun, nor RANK or WORLD_SIZE. Plain `python` on "
    "several nodes trains separate models, or fails.",
)

_STARTS_RANKS = r"torchrun|torch\.distributed|accelerate|\btune\b|deepspeed|PET_|\bRANK\b|llamafactory|axolotl|\.sh\b"
_RUNTIME_JOBS: KeyPath = (RUNTIME, "spec", "template", "spec", "replicatedJobs")


def check_runtime_wiring(expansion: Expansion) -> Iterator[Finding]:
    request, policy = expansion.request, expansion.policy
    for index, job in enumerate(replicated_jobs(expansion.runtime)):
        path = (*_RUNTIME_JOBS, index)
        on_pod = STEP_LABEL in dig(job, "template", "spec", "template", "metadata", "labels")
        should_train = request.main is None and job["name"] == ("launcher" if policy == "mpi" else "node")
        is_last_chance = (
            request.main is None and not index and not request.pod_set("node") and not request.pod_set("launcher")
        )
        if step_of(job) != job["name"] in INITIALIZERS.values() or should_train or is_last_chance:
            step = job["name"] if job["name"] in INITIALIZERS.values() else "trainer"
            help = (
                "move the label from the pod's template up to the Job's"
                if on_pod
                else "add it under template.metadata.labels"
            )
            yield STEP_LABEL_MISSING.found((*path, "name"), f"this job lacks the label {STEP_LABEL}: {step}", help)
        container = named(pod_of(job).get("containers"), "node") or {}
        if step_of(job) == "trainer" and policy in INJECTED:
            own = (
                *path,
                "template",
                "spec",
                "template",
                "spec",
                "containers",
                pod_of(job)["containers"].index(container) if container else 0,
            )
            for place, entry in enumerate(container.get("env", ())):
                if entry["name"] in INJECTED[policy]:
                    yield IGNORED_SETTING.found(
                        (*own, "env", place, "name"), f"Trainer overwrites {entry['name']}", "remove it"
                    )
            ports = container.get("ports", [])
            if (
                policy != "mpi"
                and (lost := overwritten_port(ports)) is not None
                and ports[lost]["containerPort"] != RENDEZVOUS_PORT
            ):
                message = f"Trainer replaces the first port without a name by {RENDEZVOUS_PORT}"
                yield IGNORED_SETTING.found((*own, "ports", lost, "containerPort"), message, "give the port a name")
    for pods in request.pod_sets if policy else ():
        dns = pods.pod.get("dnsPolicy") or "ClusterFirst"
        key = (
            "dnsPolicy"
            if dns == "Default"
            else "hostNetwork"
            if pods.pod.get("hostNetwork") and dns == "ClusterFirst"
            else None
        )
        if key and (pods.step == "trainer" or pods.name == "node"):
            message, help = (
                "these pods do not use the cluster's DNS, which has each other's names",
                "set 'dnsPolicy: ClusterFirstWithHostNet'",
            )
            yield RENDEZVOUS.found((*pod_path(expansion, pods), key), message, help)
    if policy in ("torch", "jax", "xgboost", "flux"):
        yield from _check_head(expansion)


def _check_head(expansion: Expansion) -> Iterator[Finding]:
    main, network = expansion.request.main, dig(expansion.jobset, "spec", "network")
    if main and main.name != "node":
        message = f"the pods will look for a job named node, not {main.name}"
        yield RENDEZVOUS.found((*job_path(expansion, main), "name"), message, "rename it to node")
    if main and main.job_spec.get("completionMode") == "NonIndexed":
        path = (*job_path(expansion, main), "template", "spec", "completionMode")
        yield RENDEZVOUS.found(path, "only the pods of an Indexed Job have ranks and host names", "remove it")
    faults = {
        "subdomain": network.get("subdomain") not in (None, "", expansion.request.name),
        "enableDNSHostnames": network.get("enableDNSHostnames") is False,
        "publishNotReadyAddresses": network.get("publishNotReadyAddresses") is False,
    }
    for key in filter(faults.get, faults):
        yield RENDEZVOUS.found(
            (*JOBSET_SPEC, "network", key), f"with this {key}, the first pod's name may not resolve", "remove it"
        )


def check_job_wiring(expansion: Expansion) -> Iterator[Finding]:
    request, policy = expansion.request, expansion.policy
    trainer = request.trainer
    if trainer is None:
        if policy in ("torch", "jax", "xgboost"):
            message = (
                f"without spec.trainer, Trainer sets none of the {INJECTED[policy][0].partition('_')[0]}_ variables"
            )
            yield RENDEZVOUS.found((TRAINJOB, "spec"), message, "add 'trainer: {numNodes: N}'", on_key=True)
        return
    if request.main and request.main.count == 0 and "numNodes" not in trainer:
        yield NO_NODES.found((RUNTIME, "spec", "mlPolicy", "numNodes"), "numNodes is 0, so no pod starts")
    if policy in INJECTED and not reserves_variables(expansion):
        for index, entry in enumerate(trainer.get("env", ())):
            if entry["name"] in INJECTED[policy]:
                message = f"this replaces the {entry['name']} that Trainer's {policy} policy sets"
                yield RENDEZVOUS.found((*TRAINER, "env", index, "name"), message, "remove it", on_key=True)
    if policy in ("jax", "xgboost", None) and trainer.get("numProcPerNode", 1) != 1:
        message = f"Trainer ignores numProcPerNode {f'under the {policy} policy' if policy else 'without a policy'}"
        yield IGNORED_SETTING.found((*TRAINER, "numProcPerNode"), message, "each pod runs one process")
    if "resourcesPerNode" in trainer and request.version >= "2.3" and "mlPolicy" not in dig(expansion.runtime, "spec"):
        message = "Trainer 2.3 ignores resourcesPerNode if the runtime has no mlPolicy"
        yield IGNORED_SETTING.found(
            (*TRAINER, "resourcesPerNode"), message, "give the runtime 'mlPolicy: {numNodes: 1}'", on_key=True
        )
    if policy == "torch" and (site := training_site(expansion)) and "command" in site.container:
        stated = trainer.get("numProcPerNode")
        ranks = site.pods.count * (stated if isinstance(stated, int) else 1)
        is_manual = any(named(site.container.get("env"), name) for name in ("RANK", "NODE_RANK"))
        text = " ".join(site.words)
        # torchrun's flags beat the variables.
        counted = re.search(
            r"torchrun.* (?:--standalone|--nnodes[= ]([0-9]+)(?![0-9:]))",
            text.partition(" -m ")[0].partition(".py ")[0],
        )
        if counted and int((counted[1] or "1")[:9]) != site.pods.count:
            message = (
                f"torchrun is told of {plural(int((counted[1] or '1')[:9]), 'node')}, but there are {site.pods.count}"
            )
            yield RENDEZVOUS.found((*site.path, "command"), message, "remove that flag: Trainer sets it")
        if ranks > 1 and not is_manual and re.search(r"python|\.py\b", text) and not re.search(_STARTS_RANKS, text):
            what = f"{site.pods.count} torch nodes" if site.pods.count > 1 else f"{ranks} processes"
            message = f"{what} are asked for, but nothing starts torchrun"
            yield NO_TORCHRUN.found((*site.path, "command"), message, "start the script with torchrun")


def check_command(expansion: Expansion) -> Iterator[Finding]:
    main = expansion.request.main
    container = (main and main.container()) or {}
    text, reference = (
        " ".join([*container.get("command", ()), *container.get("args", ())]),
        (TRAINJOB, "spec", "runtimeRef", "name"),
    )
    stock = (
        {default_image(name, "cpu", expansion.request.version) for name in FRAMEWORKS} if container and not text else ()
    )
    if container.get("image") in stock:
        yield NO_COMMAND.found(
            reference, "neither the job nor its runtime says what to run, and the stock image runs nothing"
        )
    if (
        expansion.policy == "mpi"
        and re.match(r"python[0-9.]* ", text)
        and "mpi" not in text
        and expansion.request.pod_set("node")
    ):
        yield NO_TORCHRUN.found(
            (*TRAINER, "command"), "Trainer adds no mpirun, so only the launcher runs this", "start it with mpirun"
        )


def check_trainer_section(expansion: Expansion) -> Iterator[Finding]:
    trainer = expansion.request.trainer or {}
    for key in ("numNodes", "numProcPerNode"):
        if isinstance(count := trainer.get(key), int) and count < 1:
            yield NO_NODES.found((*TRAINER, key), f"{key} is {count}, so nothing trains", "set it to 1 or more")
    if "claims" in dig(trainer, "resourcesPerNode"):
        help = "put the claims in the runtime, and leave resourcesPerNode out"
        yield IGNORED_SETTING.found(
            (*TRAINER, "resourcesPerNode", "claims"), "Trainer drops resource claims here", help, on_key=True
        )
    for index, entry in enumerate(trainer.get("env", ())):
        if "valueFrom" in entry and entry.get("value"):
            yield IGNORED_SETTING.found(
                (*TRAINER, "env", index, "name"),
                f"{entry['name']} has valueFrom, so Trainer drops its value",
                "keep one",
            )
