"""Queues that are never entered, gangs that never gather, and jobs that GitOps runs twice."""

from collections.abc import Iterator
from typing import Any

from specc.catalog.trainer_parts import KAI_QUEUE, KUEUE_PRIORITY, KUEUE_QUEUE, VOLCANO_QUEUE
from specc.checks.places import JOBSET, JOBSET_SPEC, RUNTIME, TRAINJOB, job_path, pod_path
from specc.diagnostics import WARNING, Finding, KeyPath, Rule
from specc.kube.runtimes import dig
from specc.pods import Expansion

QUEUE_PLACEMENT = Rule(
    "queue-placement",
    WARNING,
    "Kueue and KAI read the queue from a label of the TrainJob, Volcano from an annotation of the JobSet. "
    "Anywhere else it is ignored, and the job skips the queue.",
)
GANG = Rule(
    "gang",
    WARNING,
    "A gang needs one policy and its scheduler's name on the pods. It counts the pods of every job, so it waits "
    "for ever for those that `dependsOn` holds back.",
)
RUNS_AGAIN = Rule(
    "runs-again",
    WARNING,
    "When a TTL removes a finished JobSet, Trainer may create it anew; and GitOps cannot recognise a job with "
    "`generateName`, so each sync may start another.",
)


def check_trainjob_metadata(expansion: Expansion) -> Iterator[Finding]:
    metadata, path = dig(expansion.trainjob, "metadata"), (TRAINJOB, "metadata")
    labels, annotations = dig(metadata, "labels"), dig(metadata, "annotations")
    for key in (KUEUE_QUEUE, KUEUE_PRIORITY, KAI_QUEUE):
        if key in annotations and key not in labels:
            yield QUEUE_PLACEMENT.found(
                (*path, "annotations", key), f"{key} is read only as a label", "move it to the labels", on_key=True
            )
    for kind, entries in (("labels", labels), ("annotations", annotations)):
        if VOLCANO_QUEUE in entries and VOLCANO_QUEUE not in dig(expansion.jobset, "metadata", "annotations"):
            message = f"a TrainJob's {kind} do not reach the JobSet, where Volcano's queue is read"
            yield QUEUE_PLACEMENT.found(
                (*path, kind, VOLCANO_QUEUE), message, "annotate the JobSet's template", on_key=True
            )
    elsewhere: list[tuple[KeyPath, dict[str, Any]]] = [((JOBSET, "metadata"), expansion.jobset)]
    elsewhere += [((*pod_path(expansion, pods)[:-1], "metadata"), pods.template) for pods in expansion.request.pod_sets]
    for place, owner in elsewhere if KUEUE_QUEUE not in labels else ():
        if KUEUE_QUEUE in dig(owner, "metadata", "labels"):
            message = "Kueue reads the queue from the TrainJob's own labels"
            yield QUEUE_PLACEMENT.found((*place, "labels", KUEUE_QUEUE), message, "move it there", on_key=True)
    for index, patch in enumerate(dig(expansion.trainjob, "spec").get("runtimePatches", ())):
        if patch["manager"] == "kueue.x-k8s.io/manager" and "status" not in expansion.trainjob:
            place = (TRAINJOB, "spec", "runtimePatches", index, "manager")
            yield QUEUE_PLACEMENT.found(
                place, "this manager is Kueue's own, which overwrites its patch", "choose another"
            )
    if "name" not in metadata and "generateName" in metadata:
        yield RUNS_AGAIN.found(
            (*path, "generateName"), "under GitOps, generateName starts a new run on each sync", "set name"
        )


def check_runtime_scheduling(expansion: Expansion) -> Iterator[Finding]:
    help = "remove it; retire a job by deleting its TrainJob"
    if "ttlSecondsAfterFinished" in expansion.jobset["spec"]:
        yield RUNS_AGAIN.found(
            (*JOBSET_SPEC, "ttlSecondsAfterFinished"),
            "once this TTL removes the JobSet, Trainer may run it again",
            help,
        )
    policies = dig(expansion.runtime, "spec", "podGroupPolicy")
    if len(policies) > 1:
        yield GANG.found(
            (RUNTIME, "spec", "podGroupPolicy"), "volcano and coscheduling would each make a PodGroup", "keep one"
        )
    for pods in expansion.request.pod_sets:
        path = job_path(expansion, pods)
        if "ttlSecondsAfterFinished" in pods.job_spec:
            ttl = (*path, "template", "spec", "ttlSecondsAfterFinished")
            yield RUNS_AGAIN.found(ttl, "once this TTL removes the Job, JobSet may run it again", help)
        if policies and pods.manifest.get("dependsOn"):
            message = f"the gang counts the pods of {pods.name}, which do not exist until the gang has started"
            yield GANG.found((*path, "dependsOn"), message, "remove dependsOn, or the gang policy", on_key=True)
        if list(policies) == ["volcano"] and pods.pod.get("schedulerName", "default-scheduler") == "default-scheduler":
            message = f"Trainer does not set schedulerName, so the pods of {pods.name} bypass Volcano"
            yield GANG.found((*pod_path(expansion, pods), "schedulerName"), message, "set 'schedulerName: volcano'")
