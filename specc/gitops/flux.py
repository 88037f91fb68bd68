"""Flux's side. It dry-runs a whole Kustomization first, and Trainer refuses a job whose runtime is not there yet."""

from specc.catalog.versions import API_VERSION
from specc.gitops.wiring import Document, Wiring
from specc.kube import Manifest


def _has(condition: str) -> str:
    # `has(status)` is no valid CEL; until the controller writes a status, Flux waits and tries again.
    return f"has(status.conditions) && status.conditions.exists(c, c.type == '{condition}' && c.status == 'True')"


def documents(wiring: Wiring, source: str) -> dict[str, Document]:
    def kustomization(part: str, fields: Manifest) -> Manifest:
        return {
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": f"{wiring.name}-{part}", "namespace": "flux-system"},
            "spec": {
                "interval": "5m",
                "sourceRef": {"kind": "GitRepository", "name": source},
                "path": f"./{wiring.tree}/{part}",
                **({"targetNamespace": wiring.namespace} if wiring.namespace else {}),
                "prune": True,
                **fields,
            },
        }

    # A run outlasts any timeout, so a job is current for as long as it has not failed.
    health = {
        "apiVersion": API_VERSION,
        "kind": "TrainJob",
        "failed": _has("Failed"),
        "current": f"!({_has('Failed')})",
    }
    jobs = {
        "dependsOn": [{"name": f"{wiring.name}-runtimes"}],
        "wait": True,
        "timeout": "5m",
        "healthCheckExprs": [health],
    }
    return {
        "runtimes": Document("First the runtimes and the code:", kustomization("runtimes", {})),
        "jobs": Document("Then, at the same revision, the jobs:", kustomization("jobs", jobs)),
    }
