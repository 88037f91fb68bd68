"""A GKE ComputeClass that creates node pools for one accelerator."""

from specc.catalog.hardware import GKE, INSTANCE_TYPE
from specc.catalog.tpus import ACCELERATOR_LABEL, PLACEMENT_LABEL, TOPOLOGY_LABEL
from specc.emit.naming import present, supporting_metadata
from specc.kube import Manifest
from specc.resolve.job import Job, long_form


def compute_class(job: Job) -> Manifest | None:
    wanted = long_form(job.values.get("compute_class"), "name")
    if not wanted.get("create"):
        return None
    return {
        "apiVersion": "cloud.google.com/v1",
        "kind": "ComputeClass",
        "metadata": supporting_metadata(wanted["name"], None),
        "spec": {
            "priorities": [_hardware(job) | _capacity(job)],
            "nodePoolAutoCreation": {"enabled": True},
            "whenUnsatisfiable": "DoNotScaleUp",
        },
    }


def _hardware(job: Job) -> Manifest:
    accelerator = job.accelerator
    labels = dict(accelerator.selectors) | job.values.get("node_selector", {})
    if accelerator.family == "tpu":
        tpu = {"type": labels[ACCELERATOR_LABEL], "count": accelerator.devices, "topology": labels[TOPOLOGY_LABEL]}
        return present(tpu=tpu, placement=present(policyName=labels.get(PLACEMENT_LABEL)))
    # A node comes only in the sizes that its machines have.
    count = accelerator.machines[0].devices if accelerator.machines else 1
    partition = labels.get(GKE + "gke-gpu-partition-size")
    gpu = present(type=labels[GKE + "gke-accelerator"], count=count, gpuSharing=present(gpuPartitionSize=partition))
    return present(gpu=gpu, machineType=labels.get(INSTANCE_TYPE))


def _capacity(job: Job) -> Manifest:
    capacity = job.values.get("capacity")
    if isinstance(capacity, dict):
        reservation = present(name=capacity["reservation"], project=capacity.get("project"))
        return {"reservations": {"affinity": "Specific", "specific": [reservation]}}
    rules: dict[str, Manifest] = {"spot": {"spot": True}, "flex-start": {"flexStart": {"enabled": True}}}
    return rules.get(capacity or "", {})
