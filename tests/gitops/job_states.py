"""A TrainJob's `status` in each state. Trainer has no condition for a job that runs."""


def _status(active, **conditions):
    common = {"reason": "Test", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    counts = {"name": "node", "active": active, "ready": active, "succeeded": 0, "failed": 0, "suspended": 0}
    listed = [
        {"type": kind, "status": str(holds), "message": f"{kind}!", **common} for kind, holds in conditions.items()
    ]
    return ({} if active is None else {"jobsStatus": [counts]}) | ({"conditions": listed} if listed else {})


STATES = {
    "no status": None,
    "empty status": {},
    "running": _status(1),
    "resumed": _status(1, Suspended=False),
    "suspended": _status(None, Suspended=True),
    "complete": _status(0, Complete=True),
    "complete after resuming": _status(0, Suspended=False, Complete=True),
    "failed": _status(0, Failed=True),
    "failed while suspended": _status(None, Suspended=True, Failed=True),
    "no longer failed": _status(1, Failed=False),
}


def job_in(state):
    job = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "metadata": {"name": "a"}, "spec": {}}
    return job if STATES[state] is None else job | {"status": STATES[state]}
